"""The wheels that install a pipeline on another machine."""

import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.cli.package import package
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.util import load_meta

from ..errors import DenkdError
from ..pipeline.exported import Exported
from ..pipeline.privacy import forget
from ..support.files import keep_modes, replacing, write_json
from .own_wheels import RUNTIME, installed, plugin_wheel, runtime_wheel


def build_wheels(nlp: Language, output: Path, changes: Mapping[str, Any]) -> list[Path]:
    """That of a loaded pipeline, whose meta gets these changes, after that of the code it needs."""
    assert nlp.path is not None
    meta = _with_card(load_meta(nlp.path / "meta.json") | dict(changes))
    if not re.fullmatch(r"\w+", meta["name"], re.ASCII):
        raise DenkdError(f'"{meta["name"]}" cannot name a package. Use letters, digits and _.')
    if not re.fullmatch(r"\d+(\.\d+)*((a|b|rc|\.post|\.dev)\d+)?(\+[a-z\d]+)?", meta["version"]):
        raise DenkdError(f'"{meta["version"]}" is not a version. Versions look like 1.2.0.')
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        code = runtime_wheel if _is_light(nlp) else plugin_wheel
        built = (code(Path(folder)), _pipeline_wheel(nlp, meta, Path(folder)))
        return [_deliver(wheel, output) for wheel in built]


def _with_card(meta: dict[str, Any]) -> dict[str, Any]:
    """spaCy's table leaves out the sources' licences, and has no place for several languages."""
    sources = [x for x in meta.get("sources", ()) if isinstance(x, dict) and "license" in x]
    licences = "".join(f"\n- {x['name']}: {x['license']}" for x in sources)
    parts = [
        meta.get("notes", "").partition("\n\n**")[0],
        f"**Languages:** {', '.join(meta['languages'])}" if meta.get("languages") else "",
        f"**Licences of the sources:**\n{licences}" if sources else "",
    ]
    return meta | {"notes": "\n\n".join(filter(None, parts))}


def _is_light(nlp: Language) -> bool:
    """Whether it has an export, and none of our components that need torch."""
    ours = [x for _, x in nlp.components if type(x).__module__.startswith("spacy_denkd.")]
    return {type(x) for x in ours if isinstance(x, TrainablePipe)} == {Exported}


def _deliver(wheel: Path, output: Path) -> Path:
    """Earlier ones move to a subfolder: beside it, they would make `pip install *.whl` fail."""
    with replacing(path := output / wheel.name) as temporary:
        shutil.move(wheel, temporary)
        for older in output.glob(f"{wheel.name.partition('-')[0]}-*.whl"):
            keep_modes(older, temporary)
            (output / "older").mkdir(exist_ok=True)
            older.replace(output / "older" / older.name)
    return path


def _pipeline_wheel(nlp: Language, meta: dict[str, Any], folder: Path) -> Path:
    print(f"Building the wheel of {meta['lang']}_{meta['name']}", file=sys.stderr)
    # An earlier release, or another program, may have saved it with words and paths.
    model = Path(shutil.copytree(str(nlp.path), folder / "model"))
    write_json(model / "meta.json", meta)
    forget(nlp, model)
    with redirect_stdout(StringIO()):  # it tells of its temporary files
        package(model, folder, meta_path=model / "meta.json", create_sdist=False)
    shutil.rmtree(model)
    [setup] = folder.glob("*/setup.py")
    # spaCy has just added the plugin to the requirements, if they lacked it.
    for path in setup.parent.rglob("meta.json") if _is_light(nlp) else ():
        written = load_meta(path)
        others = [x for x in written["requirements"] if not x.startswith("spacy-denkd")]
        write_json(path, written | {"requirements": [f"{RUNTIME}>={installed().version}", *others]})
    # With the tools that are installed: an isolated build would need the network.
    command = [sys.executable, "-m", "build", "--no-isolation", "--wheel"]
    result = subprocess.run(command, cwd=setup.parent, capture_output=True, text=True)
    if result.returncode:
        raise DenkdError(f"Cannot build {nlp.path}:\n{(result.stdout + result.stderr)[-2000:]}")
    return next(setup.parent.glob("dist/*.whl"))
