"""A tokenizer that uses fewer of its pieces."""

import json
from collections.abc import Iterable

import numpy as np

from ..errors import DenkdError
from .pieces import Piecer
from .tags import Ints


def trim(tokenizer_json: str, words: Iterable[str], longest: int = 4) -> tuple[str, Ints]:
    """The tokenizer for a language that has these words, and each of its pieces' old id.

    It cuts those words as before. It keeps every lone character, so it reads any word
    that it could read before. To spell new words in fewer pieces, it also keeps those of
    up to `longest` characters, if the words have all of them.
    """
    tokenizer = json.loads(tokenizer_json)
    model = tokenizer["model"]
    if model["type"] == "WordPiece":
        mark, ids = model["continuing_subword_prefix"], model["vocab"]
    elif model["type"] == "Unigram":
        mark, ids = "▁", {piece: i for i, (piece, _) in enumerate(model["vocab"])}
    else:
        raise DenkdError(
            f"Only WordPiece and Unigram vocabularies can be trimmed, and this encoder has "
            f"{model['type']}. Export it without --trim-to."
        )
    piecer = Piecer(tokenizer_json)
    used = {i for word in set(words) for i in piecer.ids_of(word)}
    texts = {i: piece.removeprefix(mark) for piece, i in ids.items()}
    alphabet = {character for i in used for character in texts.get(i, "")}
    kept = used | {token["id"] for token in tokenizer["added_tokens"]}
    kept.update(
        i
        for i, text in texts.items()
        if len(text) <= 1 or (len(text) <= longest and alphabet.issuperset(text))
    )
    # The tokenizer's other parts name some special pieces by id, so those keep their places.
    kept.update(range(1 + max([model.get("unk_id") or 0, *piecer.opening, *piecer.closing])))
    new_ids = {old: new for new, old in enumerate(sorted(kept))}
    if model["type"] == "WordPiece":
        model["vocab"] = {piece: new_ids[i] for piece, i in ids.items() if i in kept}
    else:  # an id is a place in the list
        model["vocab"] = [x for i, x in enumerate(model["vocab"]) if i in kept]
    for token in tokenizer["added_tokens"]:
        token["id"] = new_ids[token["id"]]
    return json.dumps(tokenizer, ensure_ascii=False), np.array(list(new_ids))
