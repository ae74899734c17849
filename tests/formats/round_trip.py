"""Take `denkd pick` through a real Label Studio and a real doccano, and back to training.

Each tool needs an environment of its own:

    python -m venv label-studio && label-studio/bin/pip install label-studio
    python -m venv doccano
    doccano/bin/pip install doccano 'marshmallow<4' 'numpy<2' 'setuptools<80'

They listen on this machine only, with their usage reports and update checks off.
"""

import os
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import spacy

import spacy_denkd
from spacy_denkd.annotation.tagging import entity_labels
from spacy_denkd.annotation.writers import label_studio_config
from spacy_denkd.cli.common import run_script
from spacy_denkd.cli.pick import pick
from spacy_denkd.errors import DenkdError
from spacy_denkd.formats import read_records

TEXTS = ["we met Luis near Cabo Verde today", "😀 we saw Omar in Oslo", "we met in the near and"]
# The correction: the first text's last word becomes an entity.
START, END, LABEL = 28, 33, "DATE"
_PORT, _SECONDS = 18080, 240


def main(
    label_studio: Path, doccano: Path, model: str, source: Path, encoder: str, output: Path
) -> None:
    """LABEL_STUDIO and DOCCANO are the environments' folders. The exports go to OUTPUT."""
    nlp = spacy.load(model)
    labels = sorted({*entity_labels(nlp), LABEL})
    expected = {x.text: [(e.text, e.label_) for e in x.ents] for x in nlp.pipe(TEXTS)}
    expected[TEXTS[0]].append((TEXTS[0][START:END], LABEL))
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as name:
        home = Path(name)
        (raw := home / "raw.txt").write_text("\n".join(TEXTS), encoding="utf-8")
        for format in ("label-studio", "doccano"):
            pick(model, str(raw), format=format, output=home / f"{format}.json")
        exports = through_label_studio(label_studio, home, labels) | through_doccano(doccano, home)
        for file, data in exports.items():
            (output / file).write_bytes(data)
            docs = (record.doc for record in read_records(output / file, nlp))
            found = {x.text: [(e.text, e.label_) for e in x.ents] for x in docs if x is not None}
            if found != expected:
                raise DenkdError(f"{file} gives {found}, and should give {expected}.")
            spacy_denkd.train(source, raw, "xx", home / "run", gold=output / file, encoder=encoder)
            print(f"{file} came back as it was corrected, and was trained on.")


@contextmanager
def serving(
    commands: list[list[Any]], env: dict[str, str], **settings: Any
) -> Iterator[httpx.Client]:
    def check(response: httpx.Response) -> None:
        if response.is_error:
            raise DenkdError(f"{response.url} answers {response.read().decode()[:300]}")

    with ExitStack() as stack:
        for command in commands:
            process = subprocess.Popen(command, env=os.environ | env, stdout=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.terminate)
        url, deadline = f"http://127.0.0.1:{_PORT}", time.monotonic() + _SECONDS
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                httpx.get(url, trust_env=False, timeout=_SECONDS)
                break
            time.sleep(1)
        settings |= {"event_hooks": {"response": [check]}, "trust_env": False, "timeout": _SECONDS}
        yield stack.enter_context(httpx.Client(base_url=url, **settings))


def through_label_studio(environment: Path, home: Path, labels: list[str]) -> dict[str, bytes]:
    token = secrets.token_hex(20)
    env = dict.fromkeys(["COLLECT_ANALYTICS", "LATEST_VERSION_CHECK"], "false")
    env |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": "", "XDG_CONFIG_HOME": str(home)}
    env |= {"LABEL_STUDIO_BASE_DATA_DIR": str(home), "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true"}
    command = [environment / "bin/label-studio", "start", "--no-browser", "--port", str(_PORT)]
    command += ["--internal-host", "127.0.0.1", "--user-token", token]
    command += ["--username", "admin@example.org", "--password", token]
    with serving([command], env, headers={"Authorization": f"Token {token}"}) as client:
        settings = {"title": "denkd", "label_config": label_studio_config(labels)}
        project = client.post("/api/projects/", json=settings).json()["id"]
        with (home / "label-studio.json").open("rb") as file:
            client.post(f"/api/projects/{project}/import", files={"file": file})
        tasks = client.get("/api/tasks/", params={"project": project, "fields": "all"}).json()
        for task in tasks["tasks"]:
            result = task["predictions"][0]["result"]
            if task["data"]["text"] == TEXTS[0]:
                value = {"start": START, "end": END, "text": TEXTS[0][START:END], "labels": [LABEL]}
                result.append({**result[0], "id": "new", "value": value})
            client.post(f"/api/tasks/{task['id']}/annotations/", json={"result": result})
        kinds = {"JSON": "label-studio.json", "JSON_MIN": "label-studio-min.json"}
        kinds["CSV"] = "label-studio.csv"
        url = f"/api/projects/{project}/export"
        return {
            file: client.get(url, params={"exportType": x}).content for x, file in kinds.items()
        }


def through_doccano(environment: Path, home: Path) -> dict[str, bytes]:
    password, program = secrets.token_hex(20), environment / "bin/doccano"
    env = {"DOCCANO_HOME": str(home / "doccano"), "SECRET_KEY": password}
    for name in ("admin", "other"):
        steps = [["init"]] if name == "admin" else []
        steps.append(["createuser", "--username", name, "--password", password])
        for step in steps:
            subprocess.run([program, *step], env=os.environ | env, check=True, capture_output=True)
    # Its own `webserver` command listens on every address.
    server = "import backend.cli as c; c.django.setup(); c.management.call_command"
    server += f"('runserver', '127.0.0.1:{_PORT}', '--noreload')"
    commands: list[list[Any]] = [[environment / "bin/python", "-c", server]]
    commands.append([program, "task", "--concurrency", "1"])
    with serving(commands, env) as client:
        login = client.post("/v1/auth/login/", json={"username": "admin", "password": password})
        client.cookies.clear()
        client.headers["Authorization"] = f"Token {login.json()['key']}"

        def finished(response: httpx.Response) -> str:
            task = response.json()["task_id"]
            for _ in range(_SECONDS):
                if client.get(f"/v1/tasks/status/{task}").json()["ready"]:
                    return task
                time.sleep(1)
            raise DenkdError("doccano's task queue does not answer.")

        kind = {"project_type": "SequenceLabeling", "resourcetype": "SequenceLabelingProject"}
        made = client.post("/v1/projects", json={"name": "denkd", "description": "denkd", **kind})
        project = f"/v1/projects/{made.json()['id']}"
        [role] = (x for x in client.get("/v1/roles").json() if x["name"] == "annotator")
        [user] = client.get("/v1/users", params={"q": "other"}).json()
        client.post(f"{project}/members", json={"user": user["id"], "role": role["id"]})
        data = ("tasks.jsonl", (home / "doccano.json").read_bytes())
        upload = client.post("/v1/fp/process/", files={"filepond": data}).text
        settings = {"format": "JSONL", "task": "SequenceLabeling", "uploadIds": [upload]}
        finished(client.post(f"{project}/upload", json=settings))
        label = client.post(f"{project}/span-types", json={"text": LABEL}).json()["id"]
        examples = client.get(f"{project}/examples").json()["results"]
        [example] = (x["id"] for x in examples if x["text"] == TEXTS[0])
        span = {"label": label, "start_offset": START, "end_offset": END}
        client.post(f"{project}/examples/{example}/spans", json=span)
        task = finished(client.post(f"{project}/download", json={"format": "JSONL"}))
        return {"doccano.zip": client.get(f"{project}/download", params={"taskId": task}).content}


if __name__ == "__main__":
    run_script(main)
