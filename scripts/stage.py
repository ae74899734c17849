import time
from pathlib import Path
from typing import Annotated

import typer

from spacy_denkd.cli.common import run_script
from spacy_denkd.errors import check_choice
from spacy_denkd.evaluation.comparison import machine
from spacy_denkd.models.encoder import DEFAULT_ENCODER
from spacy_denkd.runs.folder import read_state, record_outputs
from spacy_denkd.runs.plan import in_order, plan
from spacy_denkd.runs.recipe import load_recipe
from spacy_denkd.stages.base import DEFAULT_SAMPLES, Options, Stage, StoredCorpus
from spacy_denkd.stages.training import TrainingStage
from spacy_denkd.support.files import write_text
from spacy_denkd.support.fingerprints import files_fingerprint, fingerprint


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
    recipe = load_recipe(method, options, encoder=encoder, configs=configs, student=student)
    check_choice("The stage", name, tuple(recipe.stages))
    files = {"source": source / "train.spacy", "dev": source / "dev.spacy", "target": target}
    corpora = {
        part: StoredCorpus(path, fingerprint(path.read_bytes()) if path.exists() else "")
        for part, path in files.items()
    }
    roles = {stage: role for role, stage in recipe.method.outputs.items()}
    places = {"source_teacher": output.parent / "source/model-last", "model": output / "model"}

    def place(other: str, stage: Stage) -> Path:
        own = f"{other}{stage.suffix}" if stage.suffix else f"{roles.get(other, other)}/model-last"
        stage.output = places.get(roles.get(other, ""), output / own)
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
