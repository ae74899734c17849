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
_SUFFIXES = ("txt", "csv", "tsv", "json", "jsonl")  # before that of a compression
# A few files without a split's name, such as labels.txt, do not make a folder one corpus.
_STRAYS = 2


def split_of(name: str) -> str:
    """The split that a file's folder or name says, such as "testa" in esp.testa, or ""."""
    return next((word for word in _words(name) if word in _NAMES), "")


def _words(name: str) -> list[str]:
    *folders, file = PurePosixPath(name.lower()).parts or ("",)
    return [*reversed(folders), *reversed(re.split(r"[\W\d_]+", file))]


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
    place: str,
    names: Sequence[str],
    labelled: Collection[str],
    named: str | None,
    default: str,
    tally: Tally,
) -> list[str]:
    """All the files or, if they are named after splits, those of one.

    An article may be called train-strike.txt. So, unless its suffix says that it is `labelled`,
    a file with other words in its name is a split only if another split has the same ones.
    """
    folders = zip(*(PurePosixPath(name).parts[:-1] for name in names), strict=False)
    shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, folders)))
    alike: dict[frozenset[str], dict[str, str]] = {}
    for name in names:
        own = PurePosixPath(*PurePosixPath(name).parts[shared:])
        is_sure = name in labelled or split_of(f"{own.parent}/-")
        others = set() if is_sure else set(_words(own.stem)) - _NAMES - {"", *_SUFFIXES}
        alike.setdefault(frozenset(others), {})[name] = split_of(str(own))
    splits: dict[str, list[str]] = {}
    for words, files in alike.items():
        is_divided = not words or len(set(files.values()) - {""}) > 1
        for name, split in files.items():
            splits.setdefault(split if is_divided else "", []).append(name)
    strays = splits.pop("", [])
    # One article about a train or a test, among many, does not divide a folder.
    if not splits or (strays and len(splits) < 2) or len(strays) > len(names) / 2 + _STRAYS:
        if named:
            raise DenkdError(f'{place} is not divided into splits. Leave out ":{named}".')
        return list(names)
    chosen = choose_split(place, splits, named, default)
    if unread := sorted(splits.keys() - {chosen}):
        tally.remark(f"That is the split {chosen}, without {', '.join(unread)}")
    if strays:
        tally.remark("Left out {} file(s) that name no split", strays[0], len(strays))
    return splits[chosen]
