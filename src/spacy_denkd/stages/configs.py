"""Configs that hold only what differs from another, which they name in [overlay]."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from spacy.util import CONFIG_SECTION_ORDER, load_config
from thinc.api import Config

from ..errors import DenkdError

SHIPPED = Path(str(files("spacy_denkd.configs")))
# A folder of configs has its own of these. Our others lie on them, wherever they are.
MAIN = ("teacher.cfg", "adapt.cfg", "student.cfg")


def read_config(path: Path, folder: Path = SHIPPED, student: Path | None = None) -> Config:
    """A whole config for `spacy train`. A student's gets the size that `student` describes."""
    config = composed(path, folder)
    if student and is_student(config):
        config = composed(student, folder, instead={"student.cfg": config})
    return Config(config, is_interpolated=False, section_order=CONFIG_SECTION_ORDER)


def is_student(config: Mapping[str, Any]) -> bool:
    return any(x.get("factory") == "denkd_ner" for x in config.get("components", {}).values())


def composed(
    path: Path, folder: Path = SHIPPED, above: Sequence[Path] = (), instead: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """An overlay lies on the file of that name beside it, in `folder`, or among ours."""
    with naming(str(path)):
        config = dict(load_config(path))
        if "overlay" not in config:
            return config
        name, above = config.pop("overlay")["on"], [*above, path.resolve()]
    if name in instead:
        return merged(instead[name], config)
    beside = [] if path.parent == SHIPPED and path.name not in MAIN else [path.parent / name]
    for below in (*beside, folder / name, SHIPPED / name):
        if below.is_file() and below.resolve() not in above:
            return merged(composed(below, folder, above, instead), config)
    raise DenkdError(f"{path} lies on {name}, which is neither beside it nor one of ours.")


def merged(below: Any, above: Any) -> Any:
    """A block that names another function replaces the one below. Any other adds to it.

    `Config.merge` would put the overlay's entries first, and label steps run in their order.
    """
    if not isinstance(below, dict) or not isinstance(above, dict):
        return above
    if any(below.get(key) != above[key] for key in above if key[0] == "@" or key == "factory"):
        return above
    return {**below, **{key: merged(below.get(key), value) for key, value in above.items()}}


def overridden(config: Config, overrides: Mapping[str, Any]) -> Config:
    config = config.copy()
    for name, value in overrides.items():
        *sections, key = name.split(".")
        block: Any = config
        for section in sections:
            block[section] = block.get(section) or {}
            block = block[section]
        block[key] = value
    return config


@contextmanager
def naming(what: str) -> Iterator[None]:
    try:
        yield
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
    ) as error:  # confection has the first
        raise DenkdError(f"{what} is not valid: {' '.join(str(error).split())[:400]}") from error
