"""Formats with a word on each line and no column of tags: CoNLL-U and WebAnno TSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from .lines import Line
from .reading import Request
from .records import Record
from .skimming import IN_COLUMNS
from .spans import doc_with_spans
from .tagged import TagReader, tagged_doc

_IN_MISC = re.compile(r"(?:^|\|)(?:name|ner?|ner_?tag|named_?entity)=(O|\w-[^|]+)(?:$|\|)", re.I)
_CONLLU_WIDTH = 10
_STACKED = re.compile(r"((?:\\.|[^|\[\\])+)(\[\d+\])?")  # a label, and its span's number


def has_names_in_misc(head: Sequence[Line]) -> bool:
    rows = (line.text.split("\t") for line in head)
    return any(len(cells) == _CONLLU_WIDTH and _IN_MISC.search(cells[-1]) for cells in rows)


def read_conllu(lines: Iterable[Line], request: Request) -> Iterator[Record]:
    read_tag = TagReader(request.tally)
    for comments, rows in _sentences(lines, _CONLLU_WIDTH):
        words, tags, covered = [], [], 0
        for line, cells in rows:
            match = _IN_MISC.search(cells[_CONLLU_WIDTH - 1].strip())
            first, _, last = cells[0].partition("-")
            # A contraction such as "del" stands before its parts, and counts if it has the tag.
            if first.isdecimal() and int(first) > covered and (match or not last):
                covered = int(last) if last.isdecimal() else covered
                words.append(cells[1])
                tags.append(read_tag(line, match[1] if match else "O"))
        if words:
            text = next((x[8:] for x in comments if x.startswith("# text =")), None)
            request.tally.read[IN_COLUMNS] += 1
            yield Record.of(rows[0][0], tagged_doc(request.nlp.vocab, words, tags, text))


def read_webanno(head: Sequence[Line], lines: Iterable[Line], request: Request) -> Iterator[Record]:
    column = _label_column(head)
    for comments, rows in _sentences(lines, column + 1):
        words = [_plain(cells[2]) for _, cells in rows if "." not in cells[0]]
        text = _plain(" ".join(x[6:] for x in comments if x.startswith("#Text=")))
        doc = tagged_doc(request.nlp.vocab, words, None, text)
        spans: dict[Any, list[Any]] = {}
        tokens, shift = iter(doc), 0
        for line, cells in rows:
            if not (offsets := re.match(r"(\d{1,12})-", cells[1])):
                raise line.fault(f'"{cells[1][:80]}" is not a range, such as 0-5.')
            if "." not in cells[0]:  # 1-3.1 is a part of the word before
                shift = next(tokens).idx - int(offsets[1])
            start = int(offsets[1]) + shift
            for label, number in _STACKED.findall(cells[column]) if cells[column] != "_" else ():
                if label == "*":
                    raise line.fault("a span here has no label. Give it one, and export again.")
                span = spans.setdefault(number or (line, label), [start, 0, _plain(label)])
                span[1] = start + len(_plain(cells[2]))
        request.tally.read[IN_COLUMNS] += 1
        yield Record.of(rows[0][0], doc_with_spans(rows[0][0], doc, [*spans.values()], request))


def _label_column(head: Sequence[Line]) -> int:
    """After three columns for the word, each layer of spans has one for each of its features."""
    layers = [line.text[6:].strip().split("|") for line in head if line.text.startswith("#T_SP=")]
    columns = [(layer, x) for layer, *features in layers for x in features or [""]]
    named = [x for x in columns if x[0].endswith(".NamedEntity") and x[1] == "value"]
    own = [x for x in columns if x[0].startswith("webanno.custom.")]
    if len(named or own) != 1:
        raise head[0].fault(
            "it is not clear which layer has the entities. Export the layer Named entity, or one "
            "layer of your own that has one feature."
        )
    return 3 + columns.index((named or own)[0])


def _sentences(
    lines: Iterable[Line], width: int
) -> Iterator[tuple[list[str], list[tuple[Line, list[str]]]]]:
    """Each sentence's comments, and its rows of at least so many cells."""
    for _, group in groupby(lines, key=lambda line: bool(line.text.strip())):
        block = [line for line in group if line.text.strip()]
        rows = [(line, line.text.split("\t")) for line in block if line.text[0] != "#"]
        for line, cells in rows:
            if len(cells) < max(width, 3) or not all(cells[:3]):
                raise line.fault(f"the row needs {width} cells, with tabs between them.")
        if rows:
            yield [line.text for line in block if line.text[0] == "#"], rows


def _plain(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "tnr" else match[1], text)
