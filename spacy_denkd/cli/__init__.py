"""The `denkd` command: one module for each subcommand."""

import typer

from .calibrate import calibrate
from .convert import convert
from .label import label
from .running import run

app = typer.Typer(
    name="denkd",
    help="Named entities for a language without labelled text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (convert, label, calibrate):
    app.command()(command)


def main() -> None:
    run(app)
