"""--source-model: a model from elsewhere labels source text, in place of people or beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spacy.tokens import Doc, Span

from ..annotation.outside import Outside, model_key
from ..errors import DenkdError
from ..formats.docbin import read_docbin, without_annotation
from ..support.fingerprints import distinct, docs_fingerprint, fingerprint
from ..support.progress import msg, progress_bar
from .labels import Annotated, check_evidence, count_labels
from .sampling import sample
from .sources import default_source

# A model labels no more of a source than the teacher has steps for.
MAX_MODEL_LABELLED = 13_000


@dataclass
class SourceModel:
    model: Outside
    wanted: Sequence[str]  # --labels. With them, the text keeps the labels that it has.
    work: Path
    to_store: dict[Path, Sequence[Doc]] = field(default_factory=dict)

    def reads(self, input: str) -> bool:
        source = default_source(input)
        return source is None or "en" in source["langs"]

    def label(self, part: Annotated, seed: int, notes: list[str]) -> Annotated | None:
        """Copies of the sentences, with the labels that they lack. None, if they lack none."""
        name, new = self.model.name, set(self.model.labels) - part.knows
        if not new:
            return None
        pool = part.docs if part.knows else list(distinct(part.docs))
        docs = [doc.copy() for doc in sample(pool, MAX_MODEL_LABELLED, seed)]
        for doc, found in zip(docs, self._found(docs), strict=True):
            free = [
                Span(doc, x.start, x.end, x.label_)
                for x in found.ents
                if x.label_ in new and not any(token.ent_type for token in doc[x.start : x.end])
            ]
            doc.set_ents(free, default="unmodified" if part.knows else "outside")
        counts = count_labels(docs)
        if not counts:
            raise DenkdError("The source model found no entity. Give it text in its language.")
        remedy = "Give it more text in its language as --source, or leave the label out."
        check_evidence(counts, new & set(self.wanted), f"{name} finds", f"in {part.name}", remedy)
        notes.append(
            f"A model labelled {len(docs):,} of the {len(pool):,} sentences of {part.name}."
        )
        return Annotated(part.name, docs, part.knows | counts.keys())

    def _found(self, docs: list[Doc]) -> Sequence[Doc]:
        bare = [without_annotation(doc) for doc in docs]
        key = fingerprint(model_key(self.model.name), self.model.settings, docs_fingerprint(bare))
        if (path := self.work / f"model-labelled-{key}.spacy").exists():
            return list(read_docbin(path, docs[0].vocab))
        msg.divider("Label the source")
        with progress_bar("Labelling", len(docs), "sentences") as bar:
            for doc, soft in self.model(bare):
                doc.ents = [Span(doc, a, b, soft.labels[x]) for a, b, x in soft.entities()]
                bar.update()
        self.to_store[path] = bare
        return bare
