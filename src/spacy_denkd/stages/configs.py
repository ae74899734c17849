"""Configs that hold only what differs from another, which they name in [overlay]."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from spacy.util import CONFIG_SECTION_ORDER, load_config, load_model_from_config
from thinc.api import Config

from ..errors import DenkdError
from ..pipeline.language import ANY_LANGUAGE

SHIPPED = Path(str(files("spacy_denkd.configs")))
ADDITIONS = SHIPPED / "additions"


def read_config(
    path: Path, overrides: Mapping[str, Any] | None = None, folder: Path = SHIPPED
) -> Config:
    """A whole config for `spacy train`."""
    config = Config(
        composed(path, folder), is_interpolated=False, section_order=CONFIG_SECTION_ORDER
    )
    if config.get("nlp", {}).get("lang") == "xx":
        config["nlp"]["lang"] = ANY_LANGUAGE
    return overridden(config, overrides or {})


def composed(path: Path, folder: Path = SHIPPED, above: Sequence[Path] = ()) -> dict[str, Any]:
    """An overlay lies on the file of that name beside it, in `folder`, or among ours."""
    with naming(str(path)):
        config = dict(load_config(path))
        if "overlay" not in config:
            return config
        name, above = config.pop("overlay")["on"], [*above, path.resolve()]
    beside = [] if path.parent == ADDITIONS else [path.parent / name]
    for below in (*beside, folder / name, SHIPPED / name, ADDITIONS / name):
        if below.is_file() and below.resolve() not in above:
            return merged(composed(below, folder, above), config)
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


def filled(config: Config) -> Config:
    """With every default, and without variables."""
    return load_model_from_config(config, auto_fill=True).config.interpolate()


@contextmanager
def naming(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError) as error:  # confection's errors are ValueErrors
        raise DenkdError(f"{what} is not valid: {' '.join(str(error).split())[:400]}") from error
