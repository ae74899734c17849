"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..defaults import FORMATS
from ..errors import DenkdError

DEFAULT_RAY_CPUS = 4

Model = Annotated[str, typer.Argument(help="A pipeline's folder or package name.")]
Encoding = Annotated[
    list[str] | None,
    typer.Option(help="Of the text files, or FILE=ENCODING for one input. Default: utf-8."),
]
InputFormat = Annotated[
    list[str] | None,
    typer.Option(help=f"One of {', '.join(sorted(FORMATS))}, or FILE=FORMAT for one input."),
]
TextColumn = Annotated[
    list[str] | None, typer.Option(help="The column that holds the text. Repeats. Default: text.")
]
JoinLines = Annotated[
    bool, typer.Option("--join-lines", help="Raw text is wrapped: a blank line ends a paragraph.")
]
Map = Annotated[list[str] | None, typer.Option(help="Rename a label, as in PERSON=PER. Repeats.")]
Ignore = Annotated[
    list[str] | None, typer.Option(help="A label to leave out, such as MISC. Repeats.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace what is in the output.")]
Format = Annotated[
    str | None,
    typer.Option(
        help="One of jsonl, csv, conll, label-studio, doccano, prodigy. Default: by the output."
    ),
]
GpuId = Annotated[int, typer.Option(help="The GPU to use, or -1 for the CPU.")]
Encoder = Annotated[str, typer.Option(help="A hub name or a folder.")]
Samples = Annotated[int | None, typer.Option(help="Passes with dropout. 0 is one without.")]
Configs = Annotated[
    Path | None, typer.Option(help="A folder with teacher.cfg, adapt.cfg and student.cfg.")
]
StudentConfig = Annotated[
    str | None, typer.Option(help="Its size: student, student-small, student-mini or student-cnn.")
]
Ray = Annotated[
    str | None, typer.Option(help="Run on the Ray cluster at this address, or on `local`.")
]
RayCpus = Annotated[int, typer.Option(min=1, help="Cores for each Ray worker.")]


def read_overrides(context: typer.Context, remedy: str) -> dict[str, Any]:
    """The arguments that no option took. `remedy` is for a value that stands alone."""
    from spacy.cli._util import parse_config_overrides

    wants_value = False
    for argument in context.args:
        name, has_value, _ = argument.partition("=")
        if argument.startswith("--") and "." not in name:
            raise DenkdError(
                f"{name} is not an option. `denkd {context.info_name} --help` lists them."
            )
        if not argument.startswith("--") and not wants_value:
            raise DenkdError(f"{argument} follows no option. {remedy}")
        wants_value = argument.startswith("--") and not has_value
    return parse_config_overrides(context.args, env_var=None)
