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
    lang: Annotated[str | None, typer.Option(help="Its language code. Any is accepted.")] = None,
    text_column: options.TextColumn = None,
    method: Annotated[
        str | None, typer.Option(help="quick, prose, denkd, a baseline or a .cfg. Default: prose.")
    ] = None,
    source: Annotated[
        list[str] | None, typer.Option(help="Labelled text. Repeats. Default: English web text.")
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
    corpus: Annotated[
        list[str] | None, typer.Option(help="NAME=FILE, for another corpus of the method. Repeats.")
    ] = None,
    source_model: Annotated[
        str | None, typer.Option(help="A spaCy or Hugging Face model that labels a raw --source.")
    ] = None,
    encoder: Annotated[
        list[str] | None, typer.Option(help="A hub name or a folder. Repeats. Default: mBERT.")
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
