"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.cli._util import parse_config_overrides

from ..errors import DenkdError

DEFAULT_RAY_CPUS = 4

Model = Annotated[str, typer.Argument(help="A pipeline's folder or package name.")]
Encoding = Annotated[str, typer.Option(help="The encoding of text files.")]
GpuId = Annotated[int, typer.Option(help="The GPU to use, or -1 for the CPU.")]
Encoder = Annotated[str, typer.Option(help="A hub name or a folder.")]
Samples = Annotated[int, typer.Option(help="Passes with dropout.")]
Configs = Annotated[
    Path | None, typer.Option(help="A folder with teacher.cfg, adapt.cfg and student.cfg.")
]
StudentConfig = Annotated[
    str, typer.Option(help="Its config: student, student-small or student-cnn.")
]
Ray = Annotated[
    str | None, typer.Option(help="Run on the Ray cluster at this address, or on `local`.")
]
RayCpus = Annotated[int, typer.Option(min=1, help="Cores for each Ray worker.")]


def read_overrides(context: typer.Context, remedy: str) -> dict[str, Any]:
    """The arguments that no option took. `remedy` is for a value that stands alone."""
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
