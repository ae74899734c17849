"""How far each of several teachers is to be trusted on a text, judged without a label of it."""

from collections.abc import Sequence

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..formats.docbin import read_docbin
from ..pipeline.base import TaggerPipe, find_component
from ..support.files import replacing
from ..text.tags import OUTSIDE, Floats
from .base import PipelineStage, kinds, models_and_text, models_of

_PROBED_WORDS = 6000
_SHARPNESS = 10.0  # a teacher that is 7 points surer than another gets twice its vote


def sureness(probabilities: Floats) -> float:
    """The likeliest tag of a name, in the mean over what the teacher takes for names.

    One that cannot read the text is sure that it holds no name, and so scores next to nothing.
    """
    names = probabilities[:, OUTSIDE + 1 :]
    return float(names.sum(axis=1) @ names.max(axis=1) / max(names.sum(), 1e-9))


def votes(models: Sequence[Language], docs: Sequence[Doc]) -> Floats:
    """They add up to one. It prints them, with the reason."""
    probe = docs[:: 1 + sum(map(len, docs)) // _PROBED_WORDS]
    taggers = (find_component(nlp, TaggerPipe) for nlp in models)
    sure = np.array([sureness(np.exp(tagger.tag_scores(probe))) for tagger in taggers])
    shares = np.exp(_SHARPNESS * sure) / np.exp(_SHARPNESS * sure).sum()
    for nlp, own, share in zip(models, sure, shares, strict=True):
        print(f"{encoder_of(nlp)} is {own:.0%} sure of the names, and has {share:.0%} of the vote.")
    return shares


def encoder_of(nlp: Language) -> str:
    return nlp.config["paths"].get("encoder") or nlp.meta["name"]


@kinds.register("spacy-denkd.choose.v1")
def create_choose_v1(
    models: list[str], text: str | list[str], title: str = "Choose the student's encoder"
) -> "ChoiceStage":
    return ChoiceStage(title, models_and_text(models, text))


class ChoiceStage(PipelineStage):
    """A copy of the model with the largest vote."""

    def run(self) -> None:
        models = [spacy.load(need.output) for need in models_of(self)]
        docs = list(read_docbin(self.needs["text"].output, models[0].vocab))
        best = int(votes(models, docs).argmax()) if len(models) > 1 else 0
        print(f"The student starts from the teacher on {encoder_of(models[best])}.")
        with replacing(self.output) as temporary:
            self.save(models[best], temporary)
