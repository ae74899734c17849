"""The four extensions.

Values are plain floats in `doc.user_data`, under the keys that spaCy gives extensions,
so spaCy moves them along when it slices, joins, retokenises or stores a doc.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from spacy.tokens import Doc, Span, Token

from ..errors import DenkdError
from .decoding import Prediction

# Bounds the search for a split token's value in text without spaces.
_MAX_PARTS = 32


def register_extensions(prefix: str = "") -> None:
    """Make the extensions readable, as creating a `denkd_ner` component does.

    Call it to read stored docs in a process that loads no such component.
    """
    if not f"{prefix}uncertainty".isidentifier():
        raise DenkdError(f'extension_prefix is "{prefix}", but must begin a Python name: "es_".')
    extensions: list[tuple[Any, str, Any, Any]] = [
        (Token, "uncertainty", _get_token_value, _set_token_value),
        (Token, "mc_variance", _get_token_value, _set_token_value),
        (Span, "confidence", _get_confidence, _set_confidence),
        (Doc, "uncertainty", _get_doc_uncertainty, None),
    ]
    for owner, suffix, getter, setter in extensions:
        name = prefix + suffix
        if not owner.has_extension(name):
            owner.set_extension(
                name, getter=partial(getter, name), setter=setter and partial(setter, name)
            )
            continue
        _, method, their_getter, _ = owner.get_extension(name)
        # Somebody else's plain attribute reads the keys that we write, so it can stay.
        is_plain = method is None and their_getter is None and owner is not Doc
        if not is_plain and getattr(their_getter, "func", None) is not getter:
            raise DenkdError(
                f"{owner.__name__}._.{name} is already defined by other code. "
                'Give this component an extension_prefix, such as "denkd_".'
            )


def set_values(doc: Doc, spans: Sequence[Span], prediction: Prediction, prefix: str) -> None:
    offsets = doc.to_array("IDX").tolist()
    _set_all(doc, f"{prefix}uncertainty", offsets, prediction.uncertainty.tolist())
    if prediction.mc_variance is not None:
        _set_all(doc, f"{prefix}mc_variance", offsets, prediction.mc_variance.tolist())
    for span, found in zip(spans, prediction.entities, strict=True):
        _set_confidence(f"{prefix}confidence", span, found.confidence)


def clear_values(doc: Doc, prefix: str, *, confidences: bool) -> None:
    """Drop what an earlier run left on the doc."""
    names = {f"{prefix}uncertainty", f"{prefix}mc_variance"}
    if confidences:
        names |= {f"{prefix}confidence", f"{prefix}confidence.label"}
    for key in list(doc.user_data):
        if isinstance(key, tuple) and key[:1] == ("._.",) and key[1] in names:
            del doc.user_data[key]


def _key(name: str, start: int, end: int | None = None) -> Any:
    return ("._.", name, start, end)


def _set_all(doc: Doc, name: str, offsets: Iterable[int], values: Iterable[float]) -> None:
    doc.user_data.update(zip((_key(name, offset) for offset in offsets), values, strict=True))


def _get_token_value(name: str, token: Token) -> float | None:
    # The later parts of a token that was split take the value of the first.
    doc = token.doc
    for i in range(token.i, max(-1, token.i - _MAX_PARTS), -1):
        if i < token.i and doc[i].whitespace_:
            break
        if (key := _key(name, doc[i].idx)) in doc.user_data:
            return doc.user_data[key]
    return None


def _set_token_value(name: str, token: Token, value: float | None) -> None:
    token.doc.user_data[_key(name, token.idx)] = value


def _get_confidence(name: str, span: Span) -> float | None:
    data, edges = span.doc.user_data, (span.start_char, span.end_char)
    # Another component may put its own label on the same words. A slice has no label.
    if span.label and data.get(_key(f"{name}.label", *edges)) != span.label_:
        return None
    return data.get(_key(name, *edges))


def _set_confidence(name: str, span: Span, value: float | None) -> None:
    data, edges = span.doc.user_data, (span.start_char, span.end_char)
    data[_key(name, *edges)] = value
    data[_key(f"{name}.label", *edges)] = span.label_


def _get_doc_uncertainty(name: str, doc: Doc) -> float | None:
    if not len(doc):
        return 0.0
    values = (doc.user_data.get(_key(name, offset)) for offset in doc.to_array("IDX").tolist())
    return max((value for value in values if value is not None), default=None)
