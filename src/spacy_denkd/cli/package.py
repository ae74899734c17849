from pathlib import Path
from typing import Annotated

import typer

from ..errors import DenkdError
from .common import load_pipeline
from .options import Model


def package(
    model: Model,
    output: Annotated[Path, typer.Argument(help="The folder for the wheels.")],
    name: Annotated[str | None, typer.Option(help="NAME in xx_NAME. Default: its own.")] = None,
    version: Annotated[str | None, typer.Option(help="Such as 1.2.0. Default: its own.")] = None,
) -> None:
    """Build the pipeline's wheel, and that of the code it needs, which no index has."""
    from ..export.wheels import build_wheels

    nlp = load_pipeline(model)
    if nlp.path and output.resolve().is_relative_to(nlp.path.resolve()):
        raise DenkdError(f"{output} is inside the pipeline {model}. Name another folder.")
    changes = {key: value for key, value in {"name": name, "version": version}.items() if value}
    print("Install with: pip install", *(f'"{x}"' for x in build_wheels(nlp, output, changes)))
