from pathlib import Path
from typing import Annotated

import typer

from ..models.encoder import DEFAULT_ENCODER
from ..runs import train as run
from ..stages.base import DEFAULT_SAMPLES
from .options import (
    Configs,
    Encoding,
    GpuId,
    Ignore,
    InputFormat,
    JoinLines,
    Map,
    Samples,
    StudentConfig,
    TextColumn,
    read_overrides,
)


def train(
    context: typer.Context,
    source: Annotated[list[str], typer.Option(help="Labelled text, such as English. Repeats.")],
    target: Annotated[list[str], typer.Option(help="Raw text in your language. Repeats.")],
    lang: Annotated[str, typer.Option(help="The target's language code. Any is accepted.")],
    output: Annotated[Path, typer.Option(help="A new folder, or that of a run to resume.")],
    dev: Annotated[
        str | None, typer.Option(help="Labelled text to score on. Default: a tenth of the source.")
    ] = None,
    gold: Annotated[
        list[str] | None, typer.Option(help="Labelled sentences in your language. Repeats.")
    ] = None,
    names: Annotated[
        str | None, typer.Option(help="A table of known names: the name, then its label.")
    ] = None,
    source_model: Annotated[
        str | None,
        typer.Option(help="A spaCy or Hugging Face model that labels a raw --source."),
    ] = None,
    encoder: Annotated[
        list[str] | None,
        typer.Option(
            help="A hub name or a folder. Repeats, for a teacher on each. Default: mBERT."
        ),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(help="prose, denkd, a baseline or a .cfg. Default: what suits the source."),
    ] = None,
    configs: Configs = None,
    student: StudentConfig = "student",
    max_target: Annotated[
        int, typer.Option(help="Use a sample of so many target sentences. 0 is all.")
    ] = run.DEFAULT_MAX_TARGET,
    samples: Samples = DEFAULT_SAMPLES,
    seed: Annotated[int, typer.Option(help="The seed of every stage.")] = 0,
    as_given: Annotated[
        bool,
        typer.Option(
            "--as-given", help="Take the data and the steps as they are, as the workflow does."
        ),
    ] = False,
    cache: Annotated[
        Path | None, typer.Option(help="A folder in which runs share their source teacher.")
    ] = None,
    map: Map = None,
    ignore: Ignore = None,
    text_column: TextColumn = None,
    input_format: InputFormat = None,
    join_lines: JoinLines = False,
    encoding: Encoding = None,
    gpu_id: GpuId = -1,
) -> None:
    """Train a recogniser for a language from labelled text in another.

    Further options override the configs: --training.max_steps 100 in every stage, or
    --student.training.max_steps 100 in the method's stage of that name.
    """
    run.train(
        source,
        target,
        lang,
        output,
        dev=dev,
        gold=gold,
        names=names,
        source_model=source_model,
        encoder=encoder or DEFAULT_ENCODER,
        method=method,
        configs=configs,
        student=student,
        overrides=read_overrides(context, "Repeat --source or --target for it."),
        max_target=max_target,
        samples=samples,
        seed=seed,
        as_given=as_given,
        cache=cache,
        map=map,
        ignore=ignore,
        text_column=text_column,
        input_format=input_format,
        join_lines=join_lines,
        encoding=encoding,
        gpu_id=gpu_id,
    )
