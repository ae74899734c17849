from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from spacy.vocab import Vocab

from ..annotation.outside import Outside, model_key
from ..corpora.labels import check_evidence
from ..corpora.store import Labelled, in_shards, write_soft_labels
from ..formats.docbin import read_docbin
from ..formats.labels import Relabelling
from ..support.fingerprints import distinct
from ..support.progress import progress_bar
from .base import Stage, joined_corpus, kinds


@kinds.register("spacy-denkd.outside.v1")
def create_outside_v1(
    model: str,
    text: str | list[str],
    labels: list[str] | None = None,
    map: dict[str, str] | None = None,
    needed: list[str] | None = None,
    title: str = "Let a model from elsewhere label the target",
) -> "OutsideStage":
    inputs = {"text": str(joined_corpus(text))}
    return OutsideStage(title, inputs, model, labels or [], map or {}, needed or [])


@dataclass(eq=False)
class OutsideStage(Stage):
    """Soft labels from a spaCy pipeline or a Hugging Face token classifier."""

    suffix = ".zip"
    model: str
    labels: list[str]
    renamed: dict[str, str]
    needed: list[str]  # the labels of which it must find enough

    def settings(self) -> object:
        return [model_key(self.model), self.labels, self.renamed]

    def run(self) -> None:
        model = Outside(self.model, Relabelling(self.renamed), self.labels)
        docs = list(distinct(read_docbin(self.needs["text"].output, Vocab())))

        def labelled() -> Iterator[Labelled]:
            counts: Counter[str] = Counter()
            with progress_bar("Labelling", len(docs), "sentences") as bar:
                for doc, soft in model(docs):
                    counts.update(soft.labels[label] for *_, label in soft.entities())
                    yield doc, soft
                    bar.update()
            remedy = "Give more text, or leave the label out of --labels."
            check_evidence(counts, self.needed, f"{self.model} finds", "in the target", remedy)

        write_soft_labels(self.output, in_shards(labelled()), model.labels, samples=0, key=self.key)
