"""A data set's train, validation and test parts, of which only one is ever read."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from ..errors import DenkdError
from .reading import Tally

_SAME = dict.fromkeys(["dev", "devel", "development", "val", "valid", "testa"], "validation")
_SAME |= {"training": "train", "testing": "test", "testb": "test"}
_NAMES = {*_SAME, *_SAME.values(), "extra"}
# A few files without a split's name, such as labels.txt, do not make a folder one corpus.
_STRAYS = 2


def split_of(name: str) -> str:
    """The split that a file's folder or name says, such as "testa" in esp.testa, or ""."""
    *folders, file = PurePosixPath(name.lower()).parts or ("",)
    words = [*reversed(folders), *reversed(re.split(r"[\W\d_]+", file))]
    return next((word for word in words if word in _NAMES), "")


def is_test(split: str) -> bool:
    return _SAME.get(split, split) == "test"


def choose_split(name: str, known: Collection[str], named: str | None, default: str) -> str:
    """The split that the user named, else the only one, else the one that the command needs."""
    if named is None and len(known) == 1:
        return next(iter(known))
    wanted = named or default
    for split in sorted(known, key=lambda split: split != wanted):
        if _SAME.get(split, split) == _SAME.get(wanted, wanted):
            return split
    raise DenkdError(
        f'{name} has no split "{wanted}". It has: {", ".join(sorted(known))}. '
        f"Name one, as in {name}:{min(known)}."
    )


def choose_files(
    place: str, names: Sequence[str], named: str | None, default: str, tally: Tally
) -> list[str]:
    """All the files or, if they are named after splits, those of one."""
    folders = zip(*(PurePosixPath(name).parts[:-1] for name in names), strict=False)
    shared = list(takewhile(lambda parts: len(set(parts)) == 1, folders))
    splits: dict[str, list[str]] = {}
    for name in names:
        own = "/".join(PurePosixPath(name).parts[len(shared) :])
        splits.setdefault(split_of(own), []).append(name)
    strays = splits.pop("", [])
    # One article about a train or a test, among many, does not divide a folder.
    if not splits or (strays and len(splits) < 2) or len(strays) > len(names) / 2 + _STRAYS:
        if named:
            raise DenkdError(f'{place} is not divided into splits. Leave out ":{named}".')
        return list(names)
    chosen = choose_split(place, splits, named, default)
    if others := sorted(splits.keys() - {chosen}):
        tally.remark(f"That is the split {chosen}, without {', '.join(others)}")
    if strays:
        tally.remark("Left out {} file(s) that name no split", strays[0], len(strays))
    return splits[chosen]
