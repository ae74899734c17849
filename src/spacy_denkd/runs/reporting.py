"""The end of `denkd train`: the model's scores, and its report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.util import load_meta

from ..corpora.credits import sources_of
from ..corpora.described import Corpora
from ..errors import DenkdError
from ..evaluation.comparison import compare, lead
from ..evaluation.report import as_records, write_training_report
from ..evaluation.spans import evaluate
from ..formats.labels import Relabelling
from ..stages.calibration import SCORED_SENTENCES
from ..stages.training import TrainingStage
from ..support.files import replacing, write_json
from ..support.progress import msg
from .driver import Plan
from .folder import read_state, update_state
from .summary import corpora_table

_ENOUGH_TO_HOLD_A_NAME = 20  # sentences


def report(folder: Path, planned: Plan, corpora: Corpora) -> dict[str, Any]:
    """Refuses a model that finds nothing. Returns the scores on the development sentences."""
    state, model, path = read_state(folder), planned.roles["model"], folder / "work/report.html"
    if state.get("report") == model.key and (folder / path.name).exists():
        return state["scores"]
    msg.divider("Write the report")
    gain = _gain(planned, corpora)
    scores, found = write_training_report(
        path,
        spacy.load(model.output),
        corpora["dev"][:SCORED_SENTENCES],
        {lang: corpora.raw_in(lang) for lang in corpora.languages},
        data=corpora_table(corpora),
        notes=corpora.notes,
        gold=len(corpora["gold"]),
        gain=gain,
    )
    if not found and len(corpora.raw) >= _ENOUGH_TO_HOLD_A_NAME:
        raise DenkdError(
            "The new model finds no entity in the target text, so it was not kept. Check that the "
            f"text has names of the source's kinds, and see {path}."
        )
    with replacing(folder / path.name) as temporary:
        path.rename(temporary)
    if gain:
        print(
            "On {texts} gold sentences that the teacher did not learn from, the others took its F1 "
            "from {before:.1f} to {after:.1f}: {lead}.".format(**gain)
        )
    update_state(folder, report=model.key, scores=scores, gold_gain=gain)
    return scores


def describe(planned: Plan, corpora: Corpora, outside: Sequence[str], scores: Any) -> None:
    """Give the model's meta what its card shows."""
    trained = (x for x in planned.stages.values() if isinstance(x, TrainingStage))
    models = [*(block["name"] for stage in trained for block in stage.encoders), *outside]
    meta = load_meta(path := planned.roles["model"].output / "meta.json")
    own: Any = {"sources": sources_of(corpora.credits, models), "languages": corpora.languages}
    own["performance"] = {x: scores[x] for x in ("ents_p", "ents_r", "ents_f") if corpora["dev"]}
    if meta | own != meta:
        write_json(path, meta | own)


def _gain(planned: Plan, corpora: Corpora) -> dict[str, Any] | None:
    """The teacher's F1 on held-out gold, before and after it learnt from the rest."""
    held_out = as_records(corpora.gold_part(held_out=True))
    unknown = Relabelling({}, corpora.labels - corpora.knows.get("gold", set()))
    if not held_out or not planned.roles.keys() >= {"teacher", "tuned_teacher"}:
        return None
    evaluations = {
        role: evaluate(
            spacy.load(planned.roles[role].output), held_out, total=len(held_out), labels=unknown
        )
        for role in ("teacher", "tuned_teacher")
    }
    before, after = compare(evaluations, {"all": [True] * len(held_out)}).values()
    f1 = {"before": 100 * before["all"]["ents_f"], "after": 100 * after["all"]["ents_f"]}
    return {"texts": len(held_out), **f1, "lead": lead(before["behind"])}
