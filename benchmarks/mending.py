import random
from itertools import islice
from pathlib import Path

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry

from spacy_denkd.cli.common import run_script
from spacy_denkd.formats import read_records
from spacy_denkd.formats.records import Record
from spacy_denkd.pipeline.base import TaggerPipe
from spacy_denkd.pipeline.tagging import find_component
from spacy_denkd.pipeline.targets import SoftLabels
from spacy_denkd.support.files import write_json

PLANTED = {
    "ORG": "adidas nubank spotify natura easyjet netflix uber ifood bet365 mercedes",
    "PER": "Clara Rosa Graça Luz Vitória Glória Leite Pinto Campos Neves",
}
SHARE, SENTENCES = 0.4, 600
STEPS = ("spacy-denkd.spelling.v1", "spacy-denkd.mend.v2")


def main(teacher: Path, gold: str, output: Path) -> None:
    """A teacher's recall of Portuguese brands in lower case and of names that are also words.

    They take the place of some entities of GOLD. The recall is before and after each label step.
    """
    nlp, rng = spacy.load(teacher), random.Random(0)
    named = (x for x in read_records(gold, nlp) if x.doc and x.doc.ents)
    rows = [planted(nlp, record, rng) for record in islice(named, SENTENCES)]
    for word in PLANTED["PER"].lower().split() * 12:  # so that they are usually in lower case
        rows.append((nlp.make_doc(f"Falou de {word}, de {word} e de mais {word} sem {word}."), []))
    docs, tagger = [doc for doc, _ in rows], find_component(nlp, TaggerPipe)
    parts = np.split(np.exp(tagger.tag_scores(docs)), np.cumsum(list(map(len, docs)))[:-1])
    corpus = [
        (x, SoftLabels(tagger.labels, y, 0 * y[:, 0])) for x, y in zip(docs, parts, strict=True)
    ]
    recall = {}
    for name in ("none", *STEPS):
        hits: dict[str, list[bool]] = {label: [] for label in PLANTED}
        mended = corpus if name == "none" else registry.misc.get(name)()(corpus)
        for (doc, soft), (_, names) in zip(mended, rows, strict=True):
            found = {(doc[a].idx, doc[a:b].text, soft.labels[x]) for a, b, x in soft.entities()}
            for one in names:
                hits[one[2]].append(one in found)
        recall[name] = {label: float(np.mean(own)) for label, own in hits.items()}
    write_json(output, {"names": {x: len(y) for x, y in hits.items()}, "recall": recall})
    print(recall)


def planted(
    nlp: Language, record: Record, rng: random.Random
) -> tuple[Doc, list[tuple[int, str, str]]]:
    text, end, names = "", 0, []
    for entity in record.doc.ents if record.doc else ():
        if entity.label_ in PLANTED and rng.random() < SHARE:
            text += record.text[end : entity.start_char]
            names.append((len(text), rng.choice(PLANTED[entity.label_].split()), entity.label_))
            text, end = text + names[-1][1], entity.end_char
    return nlp.make_doc(text + record.text[end:]), names


if __name__ == "__main__":
    run_script(main)
