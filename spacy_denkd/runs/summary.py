"""What `denkd train` says before it trains."""

from collections.abc import Mapping, Sequence

from wasabi import msg, table

from ..corpora.preparation import Corpora, count_labels
from ..stages.base import Stage
from ..stages.training import TrainingStage

_FEW_ENTITIES = 50


def corpora_table(corpora: Corpora) -> list[list[str]]:
    """A header, and then a row for the sentences, the words and each label."""
    parts = (corpora.train, corpora.dev, corpora.target)
    train, dev = count_labels(corpora.train), count_labels(corpora.dev)
    return [
        ["", "source", "development", "target"],
        ["sentences", *(f"{len(docs):,}" for docs in parts)],
        ["words", *(f"{sum(map(len, docs)):,}" for docs in parts)],
        *([label, f"{train[label]:,}", f"{dev[label]:,}", ""] for label in sorted(train)),
    ]


def print_corpora(corpora: Corpora) -> None:
    header, *rows = corpora_table(corpora)
    print(table(rows, header=header, divider=True, aligns=("l", "r", "r", "r")))
    for note in corpora.notes:
        print(note)
    if rare := sorted(x for x, n in count_labels(corpora.train).items() if n < _FEW_ENTITIES):
        msg.warn(
            f"These labels have under {_FEW_ENTITIES} examples to learn from: {', '.join(rare)}"
        )


def print_plan(
    stages: Sequence[Stage], due: Sequence[Stage], seconds: Mapping[Stage, float]
) -> None:
    rows = []
    for stage in stages:
        steps = stage.config["training"]["max_steps"] if type(stage) is TrainingStage else ""
        time = _duration(seconds[stage]) if stage in seconds else "unknown"
        rows.append((stage.title, steps, time if stage in due else "finished"))
    print(table(rows, header=("", "steps", "time"), divider=True, aligns=("l", "r", "r")))
    if seconds:
        print(f"Expect this to take about {_duration(sum(seconds.values()))}.", flush=True)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(2, seconds):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"
