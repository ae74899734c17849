"""A token and its tag on each line, and a blank line between sentences.

This covers CoNLL, Universal NER, WikiANN's prefixed lines and spreadsheet exports.
"""

import re
from collections.abc import Iterable, Iterator

from .layout import Layout, cells_of
from .lines import Line
from .reading import Request, Tally
from .records import Record
from .skimming import IN_COLUMNS
from .spans import doc_with_spans
from .tagged import TAG_HINT, Tag, TagReader, is_tag, tagged_doc, tagged_entities

MAX_SENTENCE_TOKENS = 1_000_000
_MAX_TITLE_LINES = 5
_TEXT_COMMENT = re.compile(r"#\s*text\s*=(.*)")
_USE_TABS = "If a token holds the separator, put tabs between the columns."


def read_columns(layout: Layout, lines: Iterable[Line], request: Request) -> Iterator[Record]:
    if layout.doubt:
        raise layout.rows[0][0].fault(
            'it is not clear which column has the entity tags. Add a header that calls one "token" '
            'and one "tag".'
        )
    is_spelt = layout.is_spelt
    for rows, text in _sentences(lines, layout, request.tally):
        starts, words, tags = zip(*rows, strict=True)
        request.tally.read[IN_COLUMNS] += 1
        if is_spelt:
            spans = [list(entity) for entity in tagged_entities(tags)]
            yield Record.of(starts[0], doc_with_spans(starts[0], "".join(words), spans, request))
        else:
            yield Record.of(starts[0], tagged_doc(request.nlp.vocab, words, tags, text))


def _sentences(
    lines: Iterable[Line], layout: Layout, tally: Tally
) -> Iterator[tuple[list[tuple[Line, str, Tag]], str | None]]:
    """Each sentence's lines with their words and tags, and its text if a comment gave it."""
    reader = _RowReader(layout, tally)
    rows: list[tuple[Line, str, Tag]] = []
    text, sentence, is_ended = None, "", False
    for line in _after_title(lines, reader):
        cells = cells_of(line.text, layout.separator)
        is_start = bool(cells) and cells[0].removeprefix(reader.prefix) == "-DOCSTART-"
        if line.text.startswith("#") and not reader.fits(cells) and (not rows or len(cells) != 1):
            if comment := _TEXT_COMMENT.match(line.text):
                text = comment[1]
            if not rows:
                continue
        # A spreadsheet may name a sentence on all its rows, or only on the first.
        named = "".join(cells[layout.sentence :][:1]) if layout.sentence is not None else ""
        is_new = named not in ("", sentence) if sentence or named else not cells
        if rows and (is_start or is_new or is_ended):
            yield rows, text
            rows, text = [], None
        sentence = named or sentence
        if cells and not is_start:
            rows.append((line, *reader(line, cells)))
            # HIPE has a flag in place of a blank line.
            is_ended = "EndOfSentence" in line.text and "EndOfSentence" not in rows[-1][1]
        if len(rows) > MAX_SENTENCE_TOKENS:
            raise line.fault(
                f"a sentence may have {MAX_SENTENCE_TOKENS:,} tokens. Put blank lines between them."
            )
    if rows:
        yield rows, text


def _after_title(lines: Iterable[Line], reader: "_RowReader") -> Iterator[Line]:
    """Only a header or a blank line after it tells a title from a row that lacks its tag."""
    header, lines = reader.layout.header, iter(lines)
    title: list[Line] = []
    block: list[Line] = []
    for line in lines:
        cells = cells_of(line.text, reader.layout.separator)
        is_above = header is not None and line.number <= header.number
        if line == header or not cells:
            title, block = title + block, []
        elif not is_above and (line.text.startswith("#") or "-DOCSTART-" in line.text):
            title, block = title + block, [line]
            break
        else:
            block.append(line)
        if line == header or (not is_above and cells and reader.has_tag(cells)):
            break
        if not is_above and len(title) + len(block) > _MAX_TITLE_LINES:
            title, block = [], title + block
            break
    if title:
        reader.tally.remark("Left out {} line(s) as a title", title[0], len(title))
    yield from block
    yield from lines


class _RowReader:
    def __init__(self, layout: Layout, tally: Tally) -> None:
        self.layout, self.tally, self.prefix = layout, tally, layout.prefix
        self.width, self.ends_in_tag = layout.width, layout.tag == layout.width - 1
        self.is_spelt = layout.is_spelt
        has_places = any(is_tag(tag) for tag in layout.tags - {"O", "o"})
        self.read_tag = TagReader(tally, False if has_places else None)
        # What the column after the token holds for several words, or outside names.
        words: dict[str, set[str]] = {}
        for _, cells in layout.rows:
            more = ["", " "] if cells[layout.tag] == "O" else [cells[layout.token]]
            words.setdefault(cells[min(layout.token + 1, layout.tag)], set()).update(more)
        self.usual = {
            value for value, owners in words.items() if len(owners) > 1
        } | _PARTS_OF_SPEECH

    def has_tag(self, cells: list[str]) -> bool:
        return self.fits(cells) or (len(cells) > 1 and is_tag(cells[-1]))

    def fits(self, cells: list[str]) -> bool:
        if self._is_short(cells):
            return True
        is_wide = len(cells) > self.width and self.layout.separator == " "
        tag = "".join(cells[self.layout.tag :][:1])
        return not is_wide and is_tag(tag, bare=self.read_tag.is_bare is not False)

    def __call__(self, line: Line, cells: list[str]) -> tuple[str, Tag]:
        layout = self.layout
        if self._is_short(cells):
            self.tally.remark("Took the first and last cell of {} row(s) that lack a column", line)
            return cells[0].removeprefix(self.prefix), self.read_tag(line, cells[-1])
        if len(cells) <= max(layout.tag, layout.token):
            raise line.fault(
                f'"{line.text.strip()[:80]}" has no tag. Give each token one. {TAG_HINT}'
            )
        # A cell after the usual ones is a note, unless the token has pushed its tag there.
        is_pushed = len(cells) > self.width and any(map(is_tag, cells[layout.tag + 1 :]))
        if is_pushed or (len(cells) != self.width and layout.separator == " "):
            raise line.fault(
                f"the row has {len(cells)} columns and the others have {self.width}. {_USE_TABS}"
            )
        word, tag = cells[layout.token].removeprefix(self.prefix), cells[layout.tag]
        if self.is_spelt and len(word) > 1:
            raise line.fault(f'"{word[:80]}" is a word, and the first rows have a character each.')
        if not word and self.is_spelt:
            word = " "
        if not word:
            raise line.fault(f'the tag "{tag}" has no token. Add one, or take the row out.')
        if layout.separator == " " and layout.tag > layout.token + 1 and tag != "O":
            after = cells[layout.token + 1]
            is_name = word.istitle() and after.istitle() and after.isalpha() and len(after) > 2
            # A lemma begins as its word does, and a part of speech is known from other rows.
            if is_name and after[:2] != word[:2] and after not in self.usual:
                raise line.fault(f'"{word} {after}" may be one token or two columns. {_USE_TABS}')
        return word, self.read_tag(line, tag)

    def _is_short(self, cells: list[str]) -> bool:
        is_short = 1 < len(cells) < self.width and self.ends_in_tag and self.layout.token == 0
        return is_short and bool(cells[0]) and is_tag(cells[-1])


# Those of CoNLL-2002's Dutch and their like, which are spelt as names are.
_PARTS_OF_SPEECH = {"Adj", "Adv", "Art", "Conj", "Int", "Misc", "Num", "Prep", "Pron", "Punc"}
_PARTS_OF_SPEECH |= {"Noun", "Prop", "Verb"}
