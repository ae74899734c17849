"""Discrepancy-aware representation learning (Ge et al. 2024, Eq. 4 to 7)."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry
from torch import Tensor

from ..errors import DenkdError, check_range
from ..nn.heads import reversal_strength
from ..nn.losses import discrepancy_loss
from ..pipeline.objectives import Batch, Loss, Outputs
from ..pipeline.tagging import find_component
from ..pipeline.teacher import Teacher


@registry.misc("spacy-denkd.discrepancy.v1")
def create_discrepancy_v1() -> Loss:
    return negative_discrepancy


def negative_discrepancy(batch: Batch, outputs: Outputs) -> Tensor | None:
    """The heads descend on the negative distance, so they push apart on raw text.

    The encoder receives that gradient reversed, so it draws them together.
    """
    if not batch.raw_words.any():
        return None
    if "reversed_logits" not in outputs:
        raise DenkdError("The discrepancy is between two heads. Give it to a denkd_teacher.")
    logits = outputs["reversed_logits"][batch.raw_words]
    first, second = logits.softmax(dim=-1).unbind(dim=1)
    return -discrepancy_loss(first, second)


@registry.callbacks("spacy-denkd.reversal_schedule.v1")
def create_reversal_schedule_v1(
    steps: int, steepness: float = 10.0
) -> Callable[[Language, dict[str, Any]], None]:
    """For [training.before_update]: raise the teacher's λ from 0 to 1 over `steps`."""
    check_range("steps", steps, 1)
    check_range("steepness", steepness, 0)

    def before_update(nlp: Language, info: dict[str, Any]) -> None:
        find_component(nlp, Teacher).reversal = reversal_strength(info["step"] / steps, steepness)

    return before_update
