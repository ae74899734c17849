"""Hugging Face data sets, by name or folder, through `datasets`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import DenkdError
from .lines import Line
from .locations import choose_split

_HUB_SECONDS = 5
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w-]+(\.\d[\w-]*)*")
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
    place: str, parts: Sequence[str], *, split: str, lang: str | None
) -> Iterator[tuple[Line, dict[str, Any]]]:
    """The rows of one split. `parts` are a config, a split or both, as the user typed them."""
    parts = list(parts)
    configs = config_names(place, _REMEDY)
    if parts and (parts[0] in configs or len(parts) > 1 or len(configs) > 1):
        config = parts.pop(0)
    elif len(configs) > 1 and lang not in configs:
        raise DenkdError(
            f"{place} has several parts: {', '.join(configs)}. "
            f"Name one, as in {place}:{configs[0]}."
        )
    else:
        config = configs[0] if len(configs) == 1 else str(lang)
    splits = load_splits(place, config, configs, _REMEDY)
    name = f"{place}:{config}" if len(configs) > 1 else place
    chosen = choose_split(name, list(splits), ":".join(parts) or None, split)
    return rows_of(splits[chosen], f"{name}:{chosen}")


def config_names(place: str, remedy: str) -> list[str]:
    path = Path(place)
    if path.is_file() or _is_saved(path):
        return ["default"]
    if not path.is_dir():
        _check_hub(place, remedy)
    with _datasets(place, remedy) as datasets:
        return sorted(datasets.get_dataset_config_names(place))


def load_splits(place: str, config: str, configs: Sequence[str], remedy: str) -> Any:
    if config not in configs:
        raise DenkdError(
            f'{place} has no config or language "{config}". It has: {", ".join(configs)}.'
        )
    with _datasets(place, remedy) as datasets:
        if Path(place).is_file():
            return {"train": datasets.Dataset.from_parquet(place)}
        if not _is_saved(Path(place)):
            return datasets.load_dataset(place, config)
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


def _is_saved(path: Path) -> bool:
    return any((path / name).is_file() for name in _SAVED) and any(path.rglob("*.arrow"))


@contextmanager
def _datasets(place: str, remedy: str) -> Iterator[Any]:
    import datasets  # it takes a second

    try:
        yield datasets
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        cause = " ".join(str(error).split())[:300]
        raise DenkdError(f"Cannot read the data set {place}: {cause} {remedy}") from error


def _check_hub(name: str, remedy: str) -> None:
    """Ask once, briefly: `datasets` retries for minutes before it gives up."""
    import huggingface_hub

    if huggingface_hub.is_offline_mode():
        return  # `datasets` answers from its cache, or fails at once
    try:
        huggingface_hub.dataset_info(name, timeout=_HUB_SECONDS)
    except Exception as error:  # the hub's HTTP client and its errors vary with its version
        raise DenkdError(
            f'"{name}" is no file or folder, and the Hugging Face hub cannot be reached or does '
            f"not offer it ({type(error).__name__}). {remedy}"
        ) from error
