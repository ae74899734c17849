"""Raw text, by its language."""

import re
from collections.abc import Iterator, Sequence

from ..errors import DenkdError
from ..formats.hub import is_dataset
from ..formats.locations import split_name
from ..formats.records import Record

MAX_LANGUAGES = 100
PLACE = "{lang}"  # in an input's name, it stands for each language
is_code = re.compile(r"[A-Za-z]+([-_][A-Za-z0-9]+)*").fullmatch


def plain_code(lang: str) -> str:
    return lang.strip().lower().replace("_", "-")


def inputs_by_language(
    inputs: Sequence[str], langs: Sequence[str], option: str
) -> list[tuple[str, str]]:
    """Each input with its language. A data set, or a name with {lang}, serves them all."""
    is_shared = [PLACE in x or (len(inputs) == 1 and is_dataset(split_name(x)[0])) for x in inputs]
    own = [x for x, shared in zip(inputs, is_shared, strict=True) if not shared]
    if langs[1:] and len(own) not in (0, len(langs)):
        raise DenkdError(
            f"--lang has {len(langs)} languages, and {option} is given {len(own)} time(s). Give "
            f"one for each, in the same order, or a name with {PLACE} in it, or --lang-column."
        )
    turns = iter(langs if langs[1:] else [langs[0]] * len(own))
    return [
        (input.replace(PLACE, lang), lang)
        for input, shared in zip(inputs, is_shared, strict=True)
        for lang in (langs if shared else [next(turns)])
    ]


def with_language(
    records: Iterator[Record], column: str, wanted: Sequence[str], found: set[str]
) -> Iterator[tuple[str, Record]]:
    """As its column says. With `wanted`, only the records in those languages."""
    codes = {plain_code(lang): lang for lang in wanted}
    for record in records:
        if not record.text.strip():
            continue
        cells = {name.strip().lower(): x for name, x in record.fields.items()}
        if column.strip().lower() not in cells:
            raise record.line.fault(
                f'there is no column "{column}" for the language. Beside the text, there is: '
                f"{', '.join(record.fields) or 'nothing'}. Name one with --lang-column."
            )
        lang = plain_code(str(cells[column.strip().lower()] or ""))
        if not is_code(lang):
            raise record.line.fault(
                f'"{lang[:40]}" in the column "{column}" is not a language code, such as es.'
            )
        if not codes or lang in codes:
            found.add(lang)
            if len(found) > MAX_LANGUAGES:
                raise record.line.fault(
                    f'the column "{column}" has over {MAX_LANGUAGES} values. Check --lang-column.'
                )
            yield codes.get(lang, lang), record
