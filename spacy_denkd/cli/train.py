from pathlib import Path
from typing import Annotated

import typer
from spacy.cli._util import parse_config_overrides

from ..errors import DenkdError
from ..models.encoder import DEFAULT_ENCODER
from ..training import run
from ..training.labelling import DEFAULT_SAMPLES
from .running import Encoding, GpuId


def train(
    context: typer.Context,
    source: Annotated[list[str], typer.Option(help="Labelled text, such as English. Repeats.")],
    target: Annotated[list[str], typer.Option(help="Raw text in your language. Repeats.")],
    lang: Annotated[str, typer.Option(help="The target's language code. Any is accepted.")],
    output: Annotated[Path, typer.Option(help="A new folder, or that of a run to resume.")],
    dev: Annotated[
        str | None, typer.Option(help="Labelled text to score on. Default: a tenth of the source.")
    ] = None,
    encoder: Annotated[str, typer.Option(help="A hub name or a folder.")] = DEFAULT_ENCODER,
    configs: Annotated[
        Path | None, typer.Option(help="A folder with teacher.cfg, adapt.cfg and student.cfg.")
    ] = None,
    student: Annotated[
        str, typer.Option(help="Its config: student, student-small or student-cnn.")
    ] = "student",
    max_target: Annotated[
        int, typer.Option(help="Use a sample of so many target sentences. 0 is all.")
    ] = run.DEFAULT_MAX_TARGET,
    samples: Annotated[int, typer.Option(help="Passes with dropout.")] = DEFAULT_SAMPLES,
    seed: Annotated[int, typer.Option(help="The seed of every stage.")] = 0,
    cache: Annotated[
        Path | None, typer.Option(help="A folder in which runs share their source teacher.")
    ] = None,
    encoding: Encoding = "utf-8",
    gpu_id: GpuId = -1,
) -> None:
    """Train a recogniser for a language from labelled text in another.

    Further options override the configs: --training.max_steps 100 in every stage, or
    --student.training.max_steps 100 in one of teacher, adapt and student.
    """
    _check_overrides(context.args)
    run.train(
        source,
        target,
        lang,
        output,
        dev=dev,
        encoder=encoder,
        configs=configs,
        student=student,
        overrides=parse_config_overrides(context.args, env_var=None),
        max_target=max_target,
        samples=samples,
        seed=seed,
        cache=cache,
        encoding=encoding,
        gpu_id=gpu_id,
    )


def _check_overrides(arguments: list[str]) -> None:
    wants_value = False
    for argument in arguments:
        name, has_value, _ = argument.partition("=")
        if argument.startswith("--") and "." not in name:
            raise DenkdError(f"{name} is not an option. `denkd train --help` lists them.")
        if not argument.startswith("--") and not wants_value:
            raise DenkdError(f"{argument} follows no option. Repeat --source or --target for it.")
        wants_value = argument.startswith("--") and not has_value
