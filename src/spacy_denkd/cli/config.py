from pathlib import Path
from typing import Annotated

import typer

from ..errors import DenkdError
from .common import check_not_edited, check_output_file
from .options import Force


def config(
    name: Annotated[str, typer.Argument(help="Ours, such as student or paper/adapt, or a .cfg.")],
    output: Annotated[Path | None, typer.Option(help="Default: standard output.")] = None,
    force: Force = False,
) -> None:
    """Write a stage's whole config, for `spacy train`."""
    from ..stages.configs import SHIPPED, read_config
    from ..support.files import write_text

    path = Path(name) if name.endswith(".cfg") else SHIPPED / f"{name}.cfg"
    if not path.is_file():
        known = ", ".join(sorted(path.stem for path in SHIPPED.glob("*.cfg")))
        raise DenkdError(f'There is no config "{name}". Name a .cfg file, or one of: {known}.')
    text = read_config(path).to_str(interpolate=False)
    if output:
        check_output_file(output, str(path))
        is_same = output.is_file() and output.read_bytes() == f"{text}\n".encode()
        check_not_edited(output, force or is_same)
        write_text(output, text)
    else:
        print(text)
