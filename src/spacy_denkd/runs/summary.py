"""What `denkd train` says before and after it trains."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import spacy
from wasabi import table

from ..corpora.described import Corpora
from ..corpora.labels import count_labels
from ..corpora.languages import PLACE
from ..formats.hub import with_config
from ..formats.reading import listed
from ..stages.base import Stage
from ..stages.training import TrainingStage
from ..support.progress import msg
from .methods import Method

_SHOWN, _TRIED, _SHOWN_CHARACTERS = 3, 40, 120


def corpora_table(corpora: Corpora) -> list[list[str]]:
    """A header, and then a row for the sentences, the words and each label."""
    parts = {name: x for name, x in corpora.docs.items() if name not in ("most_gold", "names")}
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
    print(table(rows, header=header, divider=True, aligns=("l", *"r" * (len(header) - 1))))
    for note in corpora.notes:
        print(note)


def print_plan(
    stages: Iterable[Stage], due: Sequence[Stage], seconds: Mapping[Stage, float]
) -> None:
    rows = []
    for stage in stages:
        steps = stage.config["training"]["max_steps"] if type(stage) is TrainingStage else ""
        time = _duration(seconds[stage]) if stage in seconds else "unknown"
        rows.append((stage.title, steps, time if stage in due else "finished"))
    print(table(rows, header=("", "steps", "time"), divider=True, aligns=("l", "r", "r")))
    if seconds:
        print(f"Expect this to take about {_duration(sum(seconds.values()))}.", flush=True)


def print_ending(method: Method, folder: Path, corpora: Corpora) -> None:
    """Some of the user's own sentences with their entities, and what to type next."""
    texts = (doc.text.strip() for doc in corpora.raw)
    short = [text for text in texts if len(text) <= _SHOWN_CHARACTERS and text.isprintable()]
    docs = spacy.load(model := folder / "model").pipe(short[:: 1 + len(short) // _TRIED])
    msg.divider("In your text")
    for doc in sorted(docs, key=lambda doc: -len({x.label_ for x in doc.ents}))[:_SHOWN]:
        text = doc.text
        for x in reversed(doc.ents):
            text = f"{text[: x.start_char]}[{x.text} {x.label_}]{text[x.end_char :]}"
        print(f"  {text}")
    print(f"\nThe pipeline is in {model}, and its report in {folder / 'report.html'}")
    print(f"To tag all of your text:\n  {shlex.join(_annotating(method, model, corpora))}")
    if method.name == "quick":
        print("For a better model, run the same command without --method quick.")


def _annotating(method: Method, model: Path, corpora: Corpora) -> list[str]:
    """The command that reads the first input of the target as the run did."""
    settings, target = method.settings, corpora.described.get("target")  # some methods read none
    lang = next(iter(settings.langs), PLACE)
    input = [*listed(method.corpora["target"].get("inputs")), "TEXT"][0].replace(PLACE, lang)
    whole = with_config(input, target.lang or lang) if target else input
    command = ["denkd", "annotate", str(model), whole]
    for name in ("text_column", "input_format", "encoding"):
        for value in listed(getattr(settings, name)):
            if name == "text_column" or value.rpartition("=")[0] in ("", input):
                command += [f"--{name.replace('_', '-')}", value]
    return command + ["--join-lines"] * settings.join_lines + ["--output", "entities.csv"]


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"
