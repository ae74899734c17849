"""What can be known before the wait: whether this text and these encoders can give a model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from spacy.tokens import Doc

from ..corpora.described import Corpora
from ..corpora.labels import count_labels
from ..corpora.sources import in_language
from ..errors import DenkdError
from ..nn.pretrained import load_tokenizer
from ..stages.base import Stage
from ..stages.training import TrainingStage
from ..support.progress import msg
from ..text.pieces import Piecer

_WIDE_ENCODER = "FacebookAI/xlm-roberta-base"
_PROBED_SENTENCES = 500
# Shares of the words that the encoder cannot read.
TOO_MANY_UNKNOWN, _MANY_UNKNOWN = 0.5, 0.1
_FEW_SENTENCES = 200
_FEW_ENTITIES = 50
_COMMONEST = 30


def check_encoders(stages: Iterable[Stage], corpora: Corpora) -> None:
    """An encoder reads a word in a script that it never saw as one unknown piece."""
    texts: dict[str, dict[str, Sequence[Doc]]] = {}
    for stage in (stage for stage in stages if isinstance(stage, TrainingStage)):
        for block in stage.encoders:
            own = texts.setdefault(block["name"], {"the source": corpora.labelled})
            # A student reads all languages, and a teacher of one language only that one.
            for lang in corpora.languages:
                names = "+".join(stage.inputs.values()).split("+")
                if "labels" in stage.inputs or {"target", f"target@{lang}"} & set(names):
                    own[f"the target ({lang})" if corpora.languages[1:] else "the target"] = (
                        corpora.raw_in(lang)
                    )
    for name, own in texts.items():
        piecer = Piecer(load_tokenizer(name))
        for subject, docs in own.items():
            _check_script(name, piecer, docs, subject)


def check_memory(stages: Iterable[Stage], gpu_id: int) -> None:
    free = psutil.virtual_memory().available / 1e9
    with suppress(OSError, ValueError):  # a container's limit, which is "max" if it has none
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()) / 1e9)
    for stage in stages:
        if gpu_id < 0 and isinstance(stage, TrainingStage) and stage.gigabytes > free:
            raise DenkdError(
                f'"{stage.title}" needs {stage.gigabytes:g} GB of memory, and {free:.1f} are free. '
                "Close other programs, or take the default method."
            )


def unknown_words(piecer: Piecer, docs: Sequence[Doc]) -> tuple[float, list[str]]:
    """The share of a sample's words that are unknown, and those words."""
    step = max(1, len(docs) // _PROBED_SENTENCES)
    words = [t.text for doc in docs[::step] for t in doc if any(map(str.isalpha, t.text))]
    unknown = [word for word in words if piecer.is_unknown(word)]
    return len(unknown) / max(1, len(words)), unknown


def _check_script(name: str, piecer: Piecer, docs: Sequence[Doc], subject: str) -> None:
    share, unknown = unknown_words(piecer, docs)
    if share <= _MANY_UNKNOWN:
        return
    problem = (
        f"The encoder {name} cannot read {share:.0%} of {subject}'s words, "
        f'such as "{Counter(unknown).most_common(1)[0][0][:40]}".'
    )
    remedy = "Give --encoder one that was pretrained on this script"
    if "xlm-roberta" not in name:
        remedy += f": {_WIDE_ENCODER} also reads Amharic, Khmer, Lao, Odia and Sinhala"
    if share > TOO_MANY_UNKNOWN:
        raise DenkdError(f"{problem} {remedy}.")
    msg.warn(f"{problem} {remedy}.")


def warn_of(corpora: Corpora) -> None:
    source, target = corpora.labelled, corpora.raw
    for lang in corpora.languages if corpora.languages[1:] else ():
        if 0 < (count := len(corpora.raw_in(lang))) < _FEW_SENTENCES:
            msg.warn(f"The target has only {count:,} sentences in {lang}. Give a thousand or more.")
    counts = count_labels([*source, *corpora["gold"]])
    if rare := sorted(label for label, count in counts.items() if count < _FEW_ENTITIES):
        msg.warn(f"These labels have under {_FEW_ENTITIES} examples: {', '.join(rare)}")
    if 0 < len(target) < _FEW_SENTENCES:
        msg.warn(
            f"The target has only {len(target):,} sentences, so the student will learn "
            "little more than its teacher knows. Give a few thousand."
        )
    ours, theirs = _commonest(target, _COMMONEST), _commonest(source, 3 * _COMMONEST)
    is_meant = any(in_language(input, corpora.languages) for input in corpora.credits)
    if len(ours & theirs) > len(ours) / 2 and not is_meant:
        msg.warn(
            "The target's commonest words are the source's, so both look like one language. "
            "Check that --target names the right file and column."
        )


def _commonest(docs: Iterable[Doc], count: int) -> set[str]:
    words = Counter(token.lower_ for doc in docs for token in doc if token.is_alpha)
    return {word for word, _ in words.most_common(count)}
