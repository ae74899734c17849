"""Monte-Carlo dropout (Gal and Ghahramani 2016)."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from spacy.tokens import Doc
from thinc.api import Model, xp2torch
from thinc.compat import cupy
from thinc.types import Floats2d
from torch import Tensor

from ..errors import DenkdError
from ..text.settling import settle, touching
from ..text.tags import Ints
from .onnx import NO_DROPOUT
from .taggers import Tagger, check_own_tok2vec, heads_of


def check_can_sample(model: Tagger) -> None:
    check_own_tok2vec(model, "A dropout pass", "mc_samples = 0")
    if model.get_ref("tok2vec").attrs.get("dropout_passes", _plain_passes) is None:
        raise DenkdError(NO_DROPOUT)


def sample(model: Tagger, docs: list[Doc], *, passes: int, seed: int) -> Tensor:
    """Tag probabilities with dropout on (Ge et al. 2024, Eq. 8): (words, passes * heads, tags).

    A word that the encoder cannot see, such as a line break, is certainly O.
    """
    check_can_sample(model)
    tok2vec, heads, shim = model.get_ref("tok2vec"), model.get_ref("heads"), heads_of(model)
    predictions = torch.zeros(sum(map(len, docs)), passes, shim.count, shim.tags)
    predictions[..., 0] = 1
    run, touches = tok2vec.attrs.get("dropout_passes", _plain_passes), touching(docs)
    with torch.no_grad(), _seeded(seed, shim.device):
        for rows, i, vectors in run(tok2vec, docs, passes) if len(predictions) else ():
            logits = xp2torch(heads(vectors, is_train=True)[0])
            # Tokens that share a piece are neighbours in one window.
            own = torch.as_tensor(touches[rows] & (np.diff(rows, prepend=-2) == 1))
            logits = settle(torch, logits, xp2torch(vectors), own.to(logits.device))
            predictions[torch.as_tensor(rows), i] = logits.softmax(dim=-1).cpu()
    return predictions.flatten(1, 2)


def _plain_passes(
    tok2vec: Model, docs: list[Doc], count: int
) -> Iterator[tuple[Ints, int, Floats2d]]:
    for i in range(count):
        vectors = tok2vec.ops.flatten(tok2vec(docs, is_train=True)[0])
        yield np.arange(len(vectors)), i, vectors


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's and Thinc's dropout, and give the caller's random state back."""
    state, gpus = np.random.get_state(), [device] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.manual_seed(seed)  # on every device
        np.random.seed(seed)
        if gpus:
            their_state = cupy.random.get_random_state()
            cupy.random.set_random_state(cupy.random.RandomState(seed))
        try:
            yield
        finally:
            if gpus:
                cupy.random.set_random_state(their_state)
            np.random.set_state(state)
