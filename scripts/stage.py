import time
from pathlib import Path
from typing import Annotated

import typer
from spacy.vocab import Vocab

from spacy_denkd.cli.common import run_script
from spacy_denkd.errors import check_choice
from spacy_denkd.evaluation.comparison import machine
from spacy_denkd.formats.docbin import read_docbin
from spacy_denkd.models.encoder import DEFAULT_ENCODER
from spacy_denkd.runs.folder import read_state, record_outputs
from spacy_denkd.runs.plan import in_order, plan
from spacy_denkd.runs.recipe import load_recipe
from spacy_denkd.stages.base import DEFAULT_SAMPLES, Options, Stage, StoredCorpus
from spacy_denkd.stages.configs import ADDITIONS
from spacy_denkd.stages.training import TrainingStage
from spacy_denkd.support.files import write_text
from spacy_denkd.support.fingerprints import docs_fingerprint, files_fingerprint, fingerprint

WITH_PROSE = ADDITIONS / "with-prose.cfg"


def main(
    name: str,
    source: Annotated[Path, typer.Argument(help="The folder with train.spacy and dev.spacy.")],
    target: Path,
    output: Annotated[Path, typer.Argument(help="The target language's folder.")],
    method: str = "denkd",
    configs: Path | None = None,
    student: str = "student",
    encoder: str = DEFAULT_ENCODER,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
    gpu_id: int = -1,
) -> None:
    """Run one stage of a method, unless it is finished or the model does not need it."""
    options = Options(samples, seed, gpu_id)
    prose = {
        "prose_source": source / "prose.spacy",
        "prose_target": target.with_name("prose.spacy"),
    }
    if has_prose := all(path.exists() for path in prose.values()):
        method = str(WITH_PROSE)
    elif name.startswith("prose_"):
        return print(f"Skipping '{name}': there is no prose")
    recipe = load_recipe(method, options, encoder=encoder, configs=configs, student=student)
    check_choice("The stage", name, tuple(recipe.stages))
    files = {"source": source / "train.spacy", "dev": source / "dev.spacy", "target": target}
    corpora = {
        part: StoredCorpus(path, fingerprint(path.read_bytes()) if path.exists() else "")
        for part, path in files.items()
    }
    for part, path in prose.items() if has_prose else ():
        docs = list(read_docbin(path, Vocab()))  # with their number, the steps follow it
        corpora[part] = StoredCorpus(path, docs_fingerprint(docs), len(docs))
    roles = {stage: role for role, stage in recipe.method.outputs.items()}
    places = {"source_teacher": output.parent / "source/model-last", "model": output / "model"}
    places["prose_teacher"] = output.parent / "prose-source/model-last"

    def place(other: str, stage: Stage) -> Path:
        own = f"{other}{stage.suffix}" if stage.suffix else f"{roles.get(other, other)}/model-last"
        stage.output = places.get(roles.get(other, other), output / own)
        if other != name and not stage.is_finished:
            stage.key = files_fingerprint(str(stage.output))  # it is read as it stands
        return stage.output

    planned = plan(recipe, corpora, lang=output.name, place=place)
    stage, seconds = planned.stages[name], read_state(output).get("seconds", {})
    if stage not in planned.used:
        print(f"Skipping '{name}': no later stage reads it")
    elif stage.is_finished:
        print(f"Skipping '{name}': nothing changed")
    else:
        if isinstance(stage, TrainingStage):
            config = stage.output.with_name("config.cfg")
            write_text(config, stage.whole_config.to_str(interpolate=False))
            print(f"The same as: python -m spacy train {config} --output {config.parent}")
        start = time.monotonic()
        stage.finish()
        seconds[name] = round(time.monotonic() - start, 1)
    read = in_order([stage])
    outputs = {role: x.output for role, x in planned.roles.items() if x in read or x.is_finished}
    record_outputs(output, outputs, seconds=seconds, machine={**machine(), "gpu_id": gpu_id})


if __name__ == "__main__":
    run_script(main)
