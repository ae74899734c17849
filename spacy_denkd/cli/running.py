"""What the commands and the workflow's scripts share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import spacy
import typer
from spacy.language import Language

from ..errors import DenkdError

Encoding = Annotated[str, typer.Option(help="The encoding of text files.")]
GpuId = Annotated[int, typer.Option(help="The GPU to use, or -1 for the CPU.")]


def run(app: Callable[[], object]) -> None:
    """Run a command. A fault in its input becomes one line and exit code 1."""
    try:
        app()
    except DenkdError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else str(error))


def run_script(function: Callable[..., None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(function)
    run(app)


def check_apart(input: Path, output: Path) -> None:
    if input.resolve().is_relative_to(output.resolve()):
        raise DenkdError(f"Writing {output} would replace the input {input}. Name another output.")


def use_device(gpu_id: int) -> None:
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except ValueError as error:
            raise DenkdError(f"Cannot use GPU {gpu_id}: {error}. Use -1 for the CPU.") from error


def load_pipeline(name: object, gpu_id: int = -1) -> Language:
    use_device(gpu_id)
    try:
        return spacy.load(str(name))
    except OSError as error:
        raise DenkdError(
            f"{name} is neither a pipeline's folder, which has a config.cfg and a meta.json, "
            "nor an installed package."
        ) from error
