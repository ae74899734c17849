"""The source's gold among the soft labels, for a student that did not start from the teacher."""

import random
from pathlib import Path

from spacy.util import registry

from ..corpora.store import Labelled, LabelStep
from ..errors import check_range
from ..formats.docbin import read_docbin, without_annotation
from ..pipeline.targets import SoftLabels, is_partial
from ..text import tags


@registry.misc("spacy-denkd.add_source.v1")
def create_add_source_v1(
    path: Path | None, ratio: float = 1.0, most: int | None = None
) -> LabelStep:
    """Add wholly annotated docs of the DocBin: `ratio` for each labelled one, up to `most`.

    It adds none if the teacher has a label that they lack: they would teach that it is O.
    """
    check_range("ratio", ratio, 0)

    def step(corpus: list[Labelled]) -> list[Labelled]:
        if path is None:
            print("The student leaves out the source, because paths.source is not set.")
            return corpus
        vocab, labels = corpus[0][0].vocab, list(corpus[0][1].labels)
        docs = read_docbin(Path(path), vocab)
        whole = [
            doc
            for doc in docs
            if doc.has_annotation("ENT_IOB", require_complete=True) and not is_partial(doc)
        ]
        if {entity.label_ for doc in whole for entity in doc.ents} != set(labels):
            print("The student leaves out the source, which has other labels than the teacher.")
            return corpus
        added = []
        count = min(len(whole), round(ratio * len(corpus)), most or len(whole))
        for doc in random.sample(whole, count):
            found = [(x.start, x.end, labels.index(x.label_)) for x in doc.ents]
            certain = tags.certain(tags.path_of(found, len(doc)), labels)
            added.append((without_annotation(doc), SoftLabels(labels, certain, 0 * certain[:, 0])))
        return [*corpus, *added]

    return step
