"""The `denkd` command: one module for each subcommand."""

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


def main() -> None:
    run(app)
