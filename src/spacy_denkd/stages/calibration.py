from dataclasses import dataclass, replace
from itertools import islice

import spacy
from spacy.language import Language

from ..errors import DenkdError
from ..evaluation.calibration import TooFewEntities, fit_temperature
from ..evaluation.outcomes import Scored
from ..formats.docbin import read_docbin
from ..models.shim import lazy_shims
from ..nn.bert import PackedBert
from ..pipeline.sentences import FACTORY, sentences_of
from ..pipeline.student import Student
from ..pipeline.tagging import find_component
from ..pipeline.targets import known_by_all
from ..support.files import replacing
from ..support.progress import msg
from .base import PipelineStage, kinds

SCORED_SENTENCES = 1000
# The student is surer on its sources than it should be in another language, so the temperature is
# raised. This had the least calibration error on the validation splits of seven.
_ABROAD = 1.15


@kinds.register("spacy-denkd.calibrate.v1")
def create_calibrate_v1(
    model: str, gold: str | None, spread: bool = False, title: str = "Calibrate it"
) -> "CalibrationStage":
    return CalibrationStage(title, {"model": model} | ({"gold": gold} if gold else {}), spread)


@dataclass(eq=False)
class CalibrationStage(PipelineStage):
    version = 2
    may_read = ("splitter",)
    spread: bool = False  # the gold is in several languages, one after the other

    def settings(self) -> float | None:
        return _ABROAD if self.spread else None

    def run(self) -> None:
        nlp = spacy.load(self.needs["model"].output)
        student = find_component(nlp, Student)
        for shim in lazy_shims(student.model):
            if isinstance(shim.module, PackedBert):
                shim.module.round_weights()
        if "gold" in self.needs:
            self._calibrate(nlp, student)
        nlp.add_pipe(FACTORY, name="sentences")  # last, so that a wrong guess cannot cut a name
        if "splitter" in self.needs:
            sentences_of(nlp).from_bytes(self.needs["splitter"].output.read_bytes())
        nlp.meta["description"] = nlp.meta["description"] or "Named entities, with uncertainty."
        with replacing(self.output) as temporary:
            self.save(nlp, temporary)

    def _calibrate(self, nlp: Language, student: Student) -> None:
        gold = read_docbin(self.needs["gold"].output, nlp.vocab, SCORED_SENTENCES * self.spread)
        docs = list(islice(gold, SCORED_SENTENCES))
        # The source says nothing about a label that only the target's gold has.
        held = {entity.label_ for doc in docs for entity in doc.ents}
        unknown = set(student.labels) - (known_by_all(docs, held) or held)
        scored = replace(Scored.by(nlp, docs, "Calibrating"), ignored=unknown)
        if any(doc.ents for doc in docs) and not scored.outcomes(student.decoding).right.any():
            raise DenkdError(
                "The student scores 0: it finds none of the entities in the development sentences. "
                "Give it more labelled text or more steps, and check the encoder and the rates."
            )
        try:
            fitted = fit_temperature(scored, student.decoding)
            student.temperature = round(fitted * _ABROAD, 3) if self.spread else fitted
        except TooFewEntities:
            msg.warn("The development text has too few entities, so confidence is not calibrated.")
