from pathlib import Path
from typing import Annotated

import typer

from . import options


def train(
    context: typer.Context,
    output: Annotated[Path, typer.Option(help="A new folder, or that of a run to resume.")],
    target: Annotated[
        list[str] | None, typer.Option(help="Raw text in your language. Repeats.")
    ] = None,
    lang: Annotated[
        str | None, typer.Option(help="Its language code, or one for each --target: es,pt,sw.")
    ] = None,
    lang_column: Annotated[
        str | None, typer.Option(help="The column that has each text's language.")
    ] = None,
    text_column: options.TextColumn = None,
    method: Annotated[
        str | None, typer.Option(help="quick, prose, best, a baseline or a .cfg. Default: prose.")
    ] = None,
    source: Annotated[
        list[str] | None, typer.Option(help="Labelled text. Repeats. Default: Universal NER.")
    ] = None,
    uner: Annotated[
        str | None, typer.Option(help="A folder of Universal NER, in place of downloading it.")
    ] = None,
    zero_shot: Annotated[
        bool, typer.Option("--zero-shot", help="Leave out default sources in your language.")
    ] = False,
    dev: Annotated[str | None, typer.Option(help="Labelled source text to score on.")] = None,
    gold: Annotated[
        list[str] | None, typer.Option(help="Labelled sentences in your language. Repeats.")
    ] = None,
    names: Annotated[str | None, typer.Option(help="A table: a name, then its label.")] = None,
    patterns: Annotated[
        str | None, typer.Option(help="An EntityRuler's patterns, as JSON Lines.")
    ] = None,
    knows: Annotated[
        list[str] | None, typer.Option(help="FILE=PER,DATE: the labels that it knows. Repeats.")
    ] = None,
    corpus: Annotated[
        list[str] | None, typer.Option(help="NAME=FILE, for another corpus of the method. Repeats.")
    ] = None,
    source_model: Annotated[
        str | None, typer.Option(help="A spaCy or Hugging Face model that labels the source.")
    ] = None,
    teacher_model: Annotated[
        list[str] | None, typer.Option(help="Such a model that labels your text. Repeats.")
    ] = None,
    labels: Annotated[
        list[str] | None, typer.Option(help="The labels to take from those models: DATE,MONEY.")
    ] = None,
    no_sources: Annotated[
        bool, typer.Option("--no-sources", help="Leave out the default sources.")
    ] = False,
    encoder: Annotated[
        list[str] | None,
        typer.Option(help="A hub name or a folder. Repeats. Default: chosen for you."),
    ] = None,
    configs: options.Configs = None,
    student: options.StudentConfig = None,
    max_target: Annotated[
        int | None, typer.Option(help="Use a sample of so many target sentences. 0 is all.")
    ] = None,
    samples: options.Samples = None,
    seed: Annotated[int | None, typer.Option(help="The seed of every stage. Default: 0.")] = None,
    as_given: Annotated[
        bool, typer.Option("--as-given", help="Take the data and the steps as they are.")
    ] = False,
    until: Annotated[str | None, typer.Option(help="Stop after this stage.")] = None,
    cache: Annotated[
        Path | None, typer.Option(help="For sources and their teachers. Default: your own cache.")
    ] = None,
    map: options.Map = None,
    ignore: options.Ignore = None,
    input_format: options.InputFormat = None,
    join_lines: options.JoinLines = False,
    encoding: options.Encoding = None,
    gpu_id: options.GpuId = -1,
) -> None:
    """Train a recogniser from raw text in your language, with no label in it.

    Further options override the configs: --training.max_steps 100 in every stage, or
    --student.training.max_steps 100 in the method's stage of that name.
    """
    from ..runs import train as run

    given = {name: x for name, x in context.params.items() if x is not False and x != ()}
    run.train(
        **given, overrides=options.read_overrides(context, "Repeat --source or --target for it.")
    )
