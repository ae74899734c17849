"""A method is a file of overrides for the stages' configs. configs/methods has ours."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from spacy.util import load_config

from ..errors import DenkdError

_SHIPPED = Path(str(files("spacy_denkd.configs") / "methods"))


@dataclass(frozen=True)
class Method:
    name: str
    distil: bool  # if not, the model is the teacher's first head
    overrides: dict[str, Any]


def load_method(name: str) -> Method:
    """One of ours by its name, or a user's own .cfg."""
    path = Path(name) if name.endswith(".cfg") else _SHIPPED / f"{name.lower()}.cfg"
    if not path.is_file():
        known = ", ".join(sorted(path.stem for path in _SHIPPED.glob("*.cfg")))
        raise DenkdError(f'There is no method "{name}". Name a .cfg file, or one of: {known}.')
    fault = DenkdError(
        f"{path} is not a method. It needs [method], with distil = true or false, and [overrides]."
    )
    try:
        config = load_config(path)
    except ValueError as error:
        raise fault from error
    if config.keys() != {"method", "overrides"} or config["method"].keys() != {"distil"}:
        raise fault
    if not isinstance(config["method"]["distil"], bool):
        raise fault
    return Method(path.stem, config["method"]["distil"], dict(config["overrides"]))
