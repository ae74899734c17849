"""A sentence on each line: words in one cell and tags in another, or WikiNER's En|P|O."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import permutations

from .layout import SEPARATORS, cells_of
from .lines import Line
from .reading import Request
from .records import Record
from .tagged import TagReader, is_tag, tagged_doc

_LONGEST_SENTENCE = 50_000  # characters

Parser = Callable[[str], tuple[list[str], list[str]]]  # a line's words and tags


def find_parser(head: Sequence[Line]) -> Parser | None:
    """The way to cut the lines under which most have several words with a tag each."""
    lines = [line.text for line in head[:50] if not line.text.startswith("# ")]
    lines = [text if len(text) < _LONGEST_SENTENCE else "" for text in lines]
    parsers = [partial(_joined, mark=mark, parts=n) for mark in "|/" for n in (4, 3, 2)]
    for separator in SEPARATORS[:3]:
        for words, tags in permutations(range(4), 2):
            parsers.append(partial(_cells, separator=separator, words=words, tags=tags))
    for parser in parsers:
        tagged = [(words, tags) for words, tags in map(parser, lines) if _are_tags(tags)]
        sizes = [len(tags) for words, tags in tagged if len(words) == len(tags) and all(words)]
        is_most = 2 * len(tagged) >= len(lines) and 3 * len(sizes) >= len(tagged)
        if is_most and 2 * sum(sizes) > 3 * len(sizes):
            return parser
    return None


def read_inline(parser: Parser, lines: Iterable[Line], request: Request) -> Iterator[Record]:
    tally, read_tag, has_begun = request.tally, TagReader(request.tally), False
    for line in lines:
        words, tags = parser(line.text)
        if not line.text.strip(',;" \t') or "-DOCSTART-" in line.text:
            continue
        if not has_begun and not any(map(is_tag, tags)):
            tally.remark("Left out {} line(s) as a title or header", line)
            continue
        has_begun = True
        if len(words) != len(tags) or not words or not all(words):
            raise line.fault(f"{len(words)} tokens have {len(tags)} tags. Give each token one tag.")
        tally.read["tagged sentence(s)"] += 1
        doc = tagged_doc(request.nlp.vocab, words, [read_tag(line, tag) for tag in tags])
        yield Record.of(line, doc)


def _are_tags(values: list[str]) -> bool:
    return bool(values) and all(is_tag(value, bare="O" in values) for value in values)


def _joined(text: str, *, mark: str, parts: int) -> tuple[list[str], list[str]]:
    items = [item.rsplit(mark, parts - 1) for item in re.findall(r"[^ \t]+", text)]
    return [item[0] for item in items], [item[-1] for item in items if len(item) == parts]


def _cells(text: str, *, separator: str, words: int, tags: int) -> tuple[list[str], list[str]]:
    cells = cells_of(text, separator) + [""] * 4
    return re.findall("[^ ]+", cells[words]), cells[tags].split()
