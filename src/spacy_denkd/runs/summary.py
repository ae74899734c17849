"""What `denkd train` says before it trains."""

from collections.abc import Mapping, Sequence

from wasabi import table

from ..corpora.preparation import Corpora, count_labels
from ..stages.base import Stage
from ..stages.training import TrainingStage


def corpora_table(corpora: Corpora) -> list[list[str]]:
    """A header, and then a row for the sentences, the words and each label."""
    parts = {"source": corpora.train, "development": corpora.dev, "target": corpora.target}
    parts |= {"gold": corpora.gold} if corpora.gold else {}
    counts = [count_labels(docs) for docs in parts.values()]
    labels = sorted({label for count in counts for label in count})
    return [
        ["", *parts],
        ["sentences", *(f"{len(docs):,}" for docs in parts.values())],
        ["words", *(f"{sum(map(len, docs)):,}" for docs in parts.values())],
        *([label, *(f"{x[label]:,}" if x else "" for x in counts)] for label in labels),
    ]


def print_corpora(corpora: Corpora) -> None:
    header, *rows = corpora_table(corpora)
    print(table(rows, header=header, divider=True, aligns=("l", *"rrrr"[: len(header) - 1])))
    for note in corpora.notes:
        print(note)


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
