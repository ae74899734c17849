"""What can be known before the wait: whether this text and these encoders can give a model."""

from collections import Counter
from collections.abc import Iterable, Sequence

from spacy.tokens import Doc

from ..corpora.preparation import Corpora, count_labels
from ..errors import DenkdError
from ..nn.pretrained import load_tokenizer
from ..stages.base import Stage
from ..stages.training import TrainingStage
from ..support.progress import msg
from ..text.pieces import Piecer

_WIDE_ENCODER = "FacebookAI/xlm-roberta-base"
_PROBED_SENTENCES = 500
# Shares of the words that the encoder cannot read.
_TOO_MANY_UNKNOWN, _MANY_UNKNOWN = 0.5, 0.1
_FEW_SENTENCES = 200
_FEW_ENTITIES = 50
_COMMONEST = 30


def check_encoders(stages: Iterable[Stage], corpora: Corpora) -> None:
    """An encoder reads a word in a script that it never saw as one unknown piece."""
    training = (stage for stage in stages if isinstance(stage, TrainingStage))
    for name in dict.fromkeys(block["name"] for stage in training for block in stage.encoders):
        piecer = Piecer(load_tokenizer(name))
        _check_script(name, piecer, corpora.labelled, "the source")
        _check_script(name, piecer, corpora.raw, "the target")


def _check_script(name: str, piecer: Piecer, docs: Sequence[Doc], subject: str) -> None:
    step = max(1, len(docs) // _PROBED_SENTENCES)
    words = [t.text for doc in docs[::step] for t in doc if any(map(str.isalpha, t.text))]
    unknown = [word for word in words if piecer.is_unknown(word)]
    if len(unknown) <= _MANY_UNKNOWN * len(words):
        return
    problem = (
        f"The encoder {name} cannot read {len(unknown) / len(words):.0%} of {subject}'s words, "
        f'such as "{Counter(unknown).most_common(1)[0][0][:40]}".'
    )
    remedy = "Give --encoder one that was pretrained on this script"
    if "xlm-roberta" not in name:
        remedy += f": {_WIDE_ENCODER} also reads Amharic, Khmer, Lao, Odia and Sinhala"
    if len(unknown) > _TOO_MANY_UNKNOWN * len(words):
        raise DenkdError(f"{problem} {remedy}.")
    msg.warn(f"{problem} {remedy}.")


def warn_of(corpora: Corpora) -> None:
    source, target = corpora.labelled, corpora.raw
    counts = count_labels([*source, *corpora["gold"]])
    if rare := sorted(label for label, count in counts.items() if count < _FEW_ENTITIES):
        msg.warn(f"These labels have under {_FEW_ENTITIES} examples: {', '.join(rare)}")
    if 0 < len(target) < _FEW_SENTENCES:
        msg.warn(
            f"The target has only {len(target):,} sentences, so the student will learn "
            "little more than its teacher knows. Give a few thousand."
        )
    ours, theirs = _commonest(target, _COMMONEST), _commonest(source, 3 * _COMMONEST)
    if len(ours & theirs) > len(ours) / 2:
        msg.warn(
            "The target's commonest words are the source's, so both look like one language. "
            "Check that --target names the right file and column."
        )


def _commonest(docs: Iterable[Doc], count: int) -> set[str]:
    words = Counter(token.lower_ for doc in docs for token in doc if token.is_alpha)
    return {word for word, _ in words.most_common(count)}
