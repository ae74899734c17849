"""HTML reports: one file each, with no script and nothing to fetch."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from heapq import nsmallest
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from spacy.language import Language
from spacy.tokens import Doc

from ..annotation.tagging import annotate, entities_of, entity_labels
from ..formats.labels import Relabelling
from ..formats.lines import Line
from ..formats.records import Record
from ..support.files import write_text
from ..support.progress import progress_bar
from .curves import coverage, cuts, reliability
from .spans import Evaluation, Mention, evaluate

_TARGET_SENTENCES, _LEAST_SENTENCES = 500, 100  # in all, and of a language
_DOUBTS = 25
_NAMES = 8


def write_evaluation_report(path: Path, evaluation: Evaluation, *, model: str, gold: str) -> None:
    _render(path, "evaluation.html", model=model, gold=gold, **_scores(evaluation))


def write_training_report(
    path: Path,
    nlp: Language,
    dev: Sequence[Doc],
    target: Mapping[str, Sequence[Doc]],
    gold: int = 0,
    **context: Any,
) -> tuple[dict[str, Any], int]:
    """Returns the scores on `dev`, and how many entities it found in a sample of each language."""
    unused = entity_labels(nlp) - {entity.label_ for doc in dev for entity in doc.ents}
    evaluation = evaluate(nlp, as_records(dev), total=len(dev), labels=Relabelling({}, unused))
    most = max(_LEAST_SENTENCES, _TARGET_SENTENCES // max(1, len(target)))
    shown = {lang: docs[:: -(len(docs) // -most) or 1] for lang, docs in target.items()}
    mentions, languages = (
        [],
        [["language", "sentences", "entities per 100 sentences", "mean confidence"]],
    )
    with progress_bar(
        "Tagging the target", tagged := sum(map(len, shown.values())), "texts"
    ) as bar:
        for lang, docs in shown.items():
            own = []
            for record, doc in annotate(nlp, as_records(docs)):
                own += [Mention.of(record.text, entity) for entity in entities_of(doc, nlp)]
                bar.update()
            confidence = f"{np.mean([x.confidence or 0 for x in own]):.2f}" if own else ""
            rate = 100 * len(own) / max(1, len(docs))
            languages.append([lang, f"{len(target[lang]):,}", f"{rate:.0f}", confidence])
            mentions += own
    by_label = defaultdict(list)
    for mention in mentions:
        by_label[mention.label].append(mention)
    found = [
        {
            "label": label,
            "count": len(group),
            "confidence": np.mean([mention.confidence or 0 for mention in group]),
            "names": Counter(mention.text for mention in group).most_common(_NAMES),
        }
        for label, group in sorted(by_label.items())
    ]
    doubts = nsmallest(_DOUBTS, mentions, key=lambda mention: mention.confidence or 0)
    context |= {"found": found, "doubts": doubts, "tagged": tagged, **_scores(evaluation)}
    context |= {"lang": ", ".join(target), "languages": languages if len(target) > 1 else None}
    _render(path, "training.html", gold=gold, **context)
    return evaluation.scores, len(mentions)


def as_records(docs: Sequence[Doc]) -> list[Record]:
    return [Record.of(Line("The corpus", i, unit="doc"), doc) for i, doc in enumerate(docs, 1)]


def _scores(evaluation: Evaluation) -> dict[str, Any]:
    confidence, right = np.array(evaluation.confidence), np.array(evaluation.right)
    return {
        "evaluation": evaluation,
        "bins": reliability(confidence, right),
        "curve": coverage(confidence, right) if len(right) else [],
        "cuts": cuts(confidence, right),
    }


def _render(path: Path, template: str, **context: Any) -> None:
    environment = Environment(
        loader=PackageLoader("spacy_denkd.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent="{:.1%}".format, thousands="{:,}".format, share="{:.2f}".format
    )
    write_text(path, environment.get_template(template).render(context))
