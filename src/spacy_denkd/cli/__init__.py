"""The `denkd` command: one module for each subcommand.

spaCy takes seconds to import, so each imports its libraries only when it runs.
"""

from importlib.metadata import version
from typing import Annotated

import typer

from .annotate import annotate
from .calibrate import calibrate
from .common import run
from .config import config
from .convert import convert
from .evaluate import evaluate
from .experiment import experiment
from .export import export
from .label import label
from .package import package
from .pick import pick
from .train import train

app = typer.Typer(
    name="denkd",
    help="Named entities for a language without labelled text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
with_overrides = {"allow_extra_args": True, "ignore_unknown_options": True}
usual = (train, pick, annotate, evaluate, package)
for command in (*usual, calibrate, export, convert, label, config, experiment):
    takes_overrides = command in (train, evaluate, experiment)
    app.command(context_settings=with_overrides if takes_overrides else None)(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"spacy-denkd {version('spacy-denkd')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    run(app)
