from spacy.attrs import ORTH
from spacy.tokens import Doc


def words_of(doc: Doc) -> list[str]:
    """Each token's text, in a fraction of the time that making the tokens takes."""
    return list(map(doc.vocab.strings.__getitem__, doc.to_array(ORTH).tolist()))
