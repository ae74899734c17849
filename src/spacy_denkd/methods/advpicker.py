"""AdvPicker (Chen et al. 2021): learn from the sentences whose language a teacher can hide."""

import torch.nn.functional as F
from spacy.util import registry
from torch import Tensor

from ..corpora.store import Labelled, LabelStep
from ..errors import check_range
from ..pipeline.objectives import Batch, Loss, Outputs
from ..pipeline.targets import stored, word_mask
from .learner import Learner

_HIDDEN_WIDTH = 500


@registry.misc("spacy-denkd.adversary.v1")
def create_adversary_v1(confusion: float = 0.01) -> Loss:
    check_range("confusion", confusion, 0)
    return Adversary(confusion)


class Adversary(Learner):
    """A discriminator learns each word's language, and the encoder learns the opposite answer."""

    rate = 0.005

    def __init__(self, confusion: float) -> None:
        super().__init__()
        self.confusion = confusion

    def __call__(self, batch: Batch, outputs: Outputs) -> Tensor | None:
        source, target = batch.words & ~batch.raw_words, batch.raw_words
        if not source.any() or not target.any():
            return None
        guessed = self._logits(outputs["words"].detach())
        fooled = self._logits(outputs["words"], learns=False)
        own = language_loss(guessed[source], guessed[target])
        return own + self.confusion * language_loss(fooled[target], fooled[source])

    def arrays(self, outputs: Outputs) -> dict[str, Tensor]:
        return {"is_source": self._logits(outputs["words"]).sigmoid()}

    def _logits(self, words: Tensor, *, learns: bool = True) -> Tensor:
        hidden = self.dense("hidden", words, _HIDDEN_WIDTH, learns=learns).relu()
        return self.dense("output", hidden, 1, learns=learns)[:, 0]


def language_loss(source: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy on the discriminator's logits, in which the languages weigh the same."""
    return F.softplus(-source).mean() + F.softplus(target).mean()


@registry.misc("spacy-denkd.ambiguous.v1")
def create_ambiguous_v1(share: float = 0.8) -> LabelStep:
    """Keep this share of the sentences: those whose language the discriminator is least sure of."""
    check_range("share", share, 0, 1)

    def sureness(labelled: Labelled) -> float:
        doc, soft = labelled
        words = stored(soft, "is_source")[word_mask([doc])]
        return abs(words.mean() - 0.5) if len(words) else 0.5

    return lambda corpus: sorted(corpus, key=sureness)[: max(1, int(share * len(corpus)))]
