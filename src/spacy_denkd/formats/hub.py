"""Hugging Face data sets, by name or folder, through `datasets`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import DenkdError
from .lines import Line
from .locations import split_name
from .reading import Tally
from .splits import choose_split, split_of

_HUB_NAME = re.compile(r"\w[\w.-]*/[\w-]+(\.\d[\w-]*)*")
# The commits that our figures are for. A later one could hold other sentences.
_REVISIONS = {"unimelb-nlp/wikiann": "f0a3be6dc5564c0cc4150bb660144800a1f539d4"}
_SAVED = ("dataset_dict.json", "dataset_info.json")
_REMEDY = "Check the name, or give a folder that holds the data set."


def is_dataset(place: str) -> bool:
    path = Path(place)
    if path.is_dir():
        card = path / "README.md"
        has_configs = card.is_file() and b"\nconfigs:" in card.read_bytes()
        return has_configs or _is_saved(path) or any(path.rglob("*.parquet"))
    if path.exists():
        return path.suffix.lower() == ".parquet"
    return bool(_HUB_NAME.fullmatch(place)) and not path.parent.exists()


def read_dataset(
    place: str, parts: Sequence[str], split: str, lang: str | None, tally: Tally
) -> Iterator[tuple[Line, dict[str, Any]]]:
    """The rows of one split. `parts` are a config, a split or both, as the user typed them."""
    configs = config_names(place, _REMEDY)
    config, parts = _choose_config(place, parts, configs, lang)
    splits = load_splits(place, config, configs, _REMEDY)
    name = f"{place}:{config}" if _is_open(place, configs) and config != "default" else place
    chosen = choose_split(name, list(splits), ":".join(parts) or None, split)
    if others := sorted(set(splits) - {chosen}):
        tally.remark(f"That is the split {chosen}, without {', '.join(others)}")
    return rows_of(splits[chosen], f"{name}:{chosen}")


def with_config(name: str, lang: str | None) -> str:
    """A name for the same input that needs no language to choose its part."""
    place, parts = split_name(name)
    if not is_dataset(place) or len(configs := config_names(place, _REMEDY)) < 2:
        return name
    config, rest = _choose_config(place, parts, configs, lang)
    return ":".join([place, config, *rest])


def config_names(place: str, remedy: str) -> list[str]:
    path = Path(place)
    if path.is_file() or _is_saved(path):
        return ["default"]
    with _datasets(place, remedy) as datasets:
        return sorted(datasets.get_dataset_config_names(place, revision=_REVISIONS.get(place)))


def load_splits(place: str, config: str, configs: Sequence[str], remedy: str) -> Any:
    if config not in configs and not _may_have_more(place, configs):
        known = ", ".join(configs)
        raise DenkdError(f'{place} has no config or language "{config}". It has: {known}.')
    with _datasets(place, remedy) as datasets:
        if Path(place).is_file():
            return {"train": datasets.Dataset.from_parquet(place)}
        if not _is_saved(Path(place)):
            return datasets.load_dataset(place, config, revision=_REVISIONS.get(place))
        saved = datasets.load_from_disk(place)
        return saved if isinstance(saved, dict) else {"train": saved}


def rows_of(split: Any, name: str) -> Iterator[tuple[Line, dict[str, Any]]]:
    """Rows with their tags as the names that the data set's features give."""
    names = {
        column: feature.feature.names
        for column, feature in split.features.items()
        if hasattr(getattr(feature, "feature", None), "names")
    }
    for number, row in enumerate(split, 1):
        for column, known in names.items():
            # -1 marks a hidden label. It stays a number, which the reader refuses.
            row[column] = [known[i] if 0 <= i < len(known) else i for i in row[column] or []]
        yield Line(name, number, unit="row"), row


def _choose_config(
    place: str, parts: Sequence[str], configs: Sequence[str], lang: str | None
) -> tuple[str, Sequence[str]]:
    """The config, and the parts that are left."""
    is_open = _is_open(place, configs)
    if parts and (parts[0] in configs or len(parts) > 1 or (is_open and not split_of(parts[0]))):
        return parts[0], parts[1:]
    if len(configs) > 1 and lang not in configs:
        raise DenkdError(
            f"{place} has several parts: {', '.join(configs)}. "
            f"Name one, as in {place}:{configs[0]}."
        )
    return configs[0] if len(configs) == 1 else str(lang), parts


def _is_open(place: str, configs: Sequence[str]) -> bool:
    return len(configs) > 1 or _may_have_more(place, configs)


def _is_saved(path: Path) -> bool:
    return any((path / name).is_file() for name in _SAVED) and any(path.rglob("*.arrow"))


def _may_have_more(place: str, configs: Sequence[str]) -> bool:
    """Without the hub, `datasets` loads a cached config by its name, and lists only "default"."""
    return list(configs) == ["default"] and not Path(place).exists()


@contextmanager
def _datasets(place: str, remedy: str) -> Iterator[Any]:
    import datasets  # it takes a second

    try:
        yield datasets
    except Exception as error:  # the hub's HTTP client and its errors vary with its version
        cause = " ".join(str(error).split())[:300]
        what = "" if Path(place).exists() else ", which is no file or folder, from the hub"
        raise DenkdError(f"Cannot read the data set {place}{what}: {cause} {remedy}") from error
