"""The teacher and the student: heads over any `tok2vec`.

Both map docs to one array of logits, (words of all docs, heads, tags).
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, cast

import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import ArgsKwargs, Model, chain, list2array, torch2xp, xp2torch
from thinc.types import Floats2d, Floats3d
from torch import Tensor

from ..errors import DenkdError, check_range
from ..nn.heads import Heads
from ..text.settling import settle, touching
from .encoder import EncoderShim, encode
from .shim import LazyShim, lazy_shims

Tagger = Model[list[Doc], Floats3d]


@registry.architectures("spacy-denkd.Teacher.v1")
def build_teacher_v1(
    tok2vec: Model[list[Doc], list[Floats2d]], hidden_width: int = 256, dropout: float = 0.5
) -> Model[list[Doc], Floats3d]:
    """Two heads with different initial weights."""
    return _build_tagger(tok2vec, HeadsShim(2, hidden_width, dropout))


@registry.architectures("spacy-denkd.Student.v1")
def build_student_v1(
    tok2vec: Model[list[Doc], list[Floats2d]], hidden_width: int = 256, dropout: float = 0.5
) -> Model[list[Doc], Floats3d]:
    """One head."""
    return _build_tagger(tok2vec, HeadsShim(1, hidden_width, dropout))


class HeadsShim(LazyShim):
    def __init__(self, count: int, hidden_width: int, dropout: float) -> None:
        check_range("hidden_width", hidden_width, 1)
        check_range("dropout", dropout, 0, 1)
        super().__init__()
        self.count = count
        self.hidden_width = hidden_width
        self.dropout = dropout

    @property
    def tags(self) -> int:
        return self.module.heads[0].output.out_features

    def build(self, width: int, tags: int) -> None:
        sizes = {"width": width, "hidden_width": self.hidden_width, "tags": tags}
        self.hold(Heads(self.count, dropout=self.dropout, **sizes))

    def restore(self, description: dict[str, Any], weights: dict[str, Tensor]) -> None:
        self.build(weights["heads.0.hidden.weight"].shape[1], len(weights["heads.0.output.bias"]))
        self.module.load_state_dict(weights)


def heads_of(model: Tagger) -> HeadsShim:
    return cast(HeadsShim, model.get_ref("heads").shims[0])


def has_listener(model: Tagger) -> bool:
    return any(hasattr(node, "upstream_name") for node in model.walk())


def check_own_tok2vec(model: Tagger, purpose: str, alternative: str) -> None:
    if has_listener(model):
        raise DenkdError(
            f"{purpose} has to run the encoder again, and a listener only receives another "
            "component's output. Give this component its own tok2vec, for example with "
            f"replace_listeners, or set {alternative}."
        )


def run_encoder(
    model: Tagger, docs: list[Doc], is_train: bool, *, layers: bool
) -> tuple[list[Any], Callable[..., object]]:
    """The word vectors of all docs and, with `layers`, a second array with every layer's.

    The callback takes a gradient for each.
    """
    tok2vec, flatten, _ = model.layers
    if not layers:
        vectors, backprop_tok2vec = tok2vec(docs, is_train)
        words, unflatten = flatten(vectors, is_train)
        return [words], lambda d_words: backprop_tok2vec(unflatten(d_words))
    if not any(isinstance(shim, EncoderShim) for shim in tok2vec.shims):
        raise DenkdError("A loss reads the encoder's layers, so it needs spacy-denkd.Encoder.v2.")
    states, backprop_states = encode(tok2vec, docs, is_train, layers=True)

    def backprop(d_words: Any, d_states: Any) -> None:
        d_states[:, -2] += d_words
        backprop_states(d_states)

    return [states[:, -2].copy(), states], backprop


def named_outputs(
    model: Tagger,
    docs: Sequence[Doc],
    scores: Tensor,
    words: Tensor | None = None,
    states: Tensor | None = None,
) -> dict[str, Tensor]:
    """What objectives may read. docs/architecture.md has the shapes."""
    count = heads_of(model).count
    if words is not None:
        scores = settle(torch, scores, words, torch.as_tensor(touching(docs), device=words.device))
    outputs = {"logits": scores[:, :count]}
    if scores.shape[1] > count:
        outputs["reversed_logits"] = scores[:, count:]
    if words is not None:
        outputs["words"] = words
    if states is not None:
        outputs["layers"], outputs["opening"] = states[:, :-1], states[:, -1]
    return outputs


def predict_outputs(model: Tagger, docs: list[Doc], *, layers: bool) -> dict[str, Tensor]:
    arrays, _ = run_encoder(model, docs, False, layers=layers)
    scores = model.get_ref("heads").predict(arrays[0])
    return named_outputs(model, docs, *map(xp2torch, [scores, *arrays]))


def take_over(model: Tagger, origin: Tagger) -> bool:
    """Start from `origin`, which is of no use afterwards. False if the encoders differ."""
    tok2vec, their_tok2vec = model.get_ref("tok2vec"), origin.get_ref("tok2vec")
    match tok2vec.shims, their_tok2vec.shims:
        case [EncoderShim() as encoder], [EncoderShim() as their_encoder]:
            if not encoder.continue_from(their_encoder):
                return False
            tok2vec.set_dim("nO", encoder.module.width)
        case _:
            tok2vec.from_dict(their_tok2vec.to_dict())
    ours, theirs = heads_of(model), heads_of(origin)
    ours.build(theirs.module.heads[0].hidden.in_features, theirs.tags)
    for head, other in zip(ours.module.heads, theirs.module.heads, strict=False):
        head.load_state_dict(other.state_dict())
    return True


def snapshot(model: Tagger) -> Tagger:
    """A copy that later training does not change. It shares what never trains."""
    shared: list[object] = []
    for shim in lazy_shims(model):
        shared.append(getattr(shim, "piecer", None))
        for module in shim.module.modules():
            if {weight.requires_grad for weight in module.parameters()} == {False}:
                shared.append(module)
    return deepcopy(model, {id(part): part for part in shared})


def resize(model: Tagger, tags: int) -> None:
    """Set the number of tags, and keep what the heads have learnt."""
    for node in (model, model.get_ref("heads")):
        node.set_dim("nO", tags, force=True)
    shim = heads_of(model)
    if shim.is_loaded and shim.tags < tags:
        for head in shim.module.heads:
            head.resize(tags)
        shim.hold(shim.module)


def _build_tagger(tok2vec: Model, shim: HeadsShim) -> Tagger:
    heads: Model = Model(
        "denkd_heads",
        _forward,
        init=_init,
        dims={"nO": None},
        attrs={"reversal": None},
        shims=[shim],
    )
    model: Model = chain(tok2vec, list2array(), heads)
    model.set_ref("tok2vec", tok2vec)
    model.set_ref("heads", heads)
    return model


def _init(model: Model, X: Floats2d, Y: Any = None) -> None:
    cast(HeadsShim, model.shims[0]).build(X.shape[1], model.get_dim("nO"))


def _forward(model: Model, vectors: Floats2d, is_train: bool) -> tuple[Floats3d, Callable]:
    shim = cast(HeadsShim, model.shims[0])
    inputs = xp2torch(vectors, requires_grad=is_train, device=shim.device)
    logits, backprop_heads = shim(ArgsKwargs((inputs, model.attrs["reversal"]), {}), is_train)

    def backprop(d_logits: Floats3d) -> Floats2d:
        gradient = xp2torch(d_logits, device=shim.device)
        d_inputs = backprop_heads(ArgsKwargs((logits,), {"grad_tensors": gradient}))
        return cast(Floats2d, torch2xp(d_inputs.args[0], ops=model.ops))

    return cast(Floats3d, torch2xp(logits, ops=model.ops)), backprop
