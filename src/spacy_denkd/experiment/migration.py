"""The scores of an experiment in format 1, whose keys were made in another way."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import srsly
from spacy.vocab import Vocab

from ..evaluation.scores import f1
from ..formats.docbin import read_docbin
from ..runs.folder import VERSIONS, read_state, update_state
from ..runs.methods import Method
from ..stages.base import Stage
from ..support.files import replacing, write_json
from .results import Cell, read_counts

# What the shipped methods of that format overrode, and now say in other words.
_REWORDED = re.compile(r"corpora\.train\.|.*(_weight|plain_text|lower_layers_from)$")


def take_over_scores(
    folder: Path,
    work: Path,
    settings: Mapping[str, Any],
    methods: Sequence[Method],
    cells: Mapping[Cell, Stage],
) -> None:
    """Give each stored score its new key, once, when a command with its settings asks for it."""
    path = folder / "results-format-1.json"
    if read_state(folder, "experiment")["format"] == 1:
        if (folder / "results.json").exists():
            shutil.copyfile(folder / "results.json", path)
        update_state(folder, "experiment", format=VERSIONS["experiment"])
    if not path.exists():
        return
    old: Any = srsly.read_json(path)
    same = {x.name for x in methods if _has_same_settings(old["settings"], settings, x)}
    files: dict[Path, Any] = {x: srsly.read_json(x) for x in sorted(work.glob("[!.]*.json"))}
    counts = {x: read_counts(data) for x, data in files.items() if x.name.startswith("score-")}
    for row in list(old["cells"]):
        cell = Cell(row["lang"], row["method"], row["seed"])
        if cell not in cells or cell.method not in same:
            continue
        docs = read_docbin(cells[cell].needs["gold"].output, Vocab())
        gold = [len(doc.ents) for doc in docs]
        scored = (x for x, own in counts.items() if own[:, 2].tolist() == gold)
        fitting = [
            x
            for x in scored
            if abs(100 * f1(counts[x].sum(axis=0)) - row["f1"]) < 1e-9
            and files[x].get("origin", {}).items() <= row.items()
        ]
        look = old["teachers"].get(cell.lang) if (cell.method, cell.seed) == ("denkd", 0) else None
        looks = [x for x, data in files.items() if look and data.get("uncertainty") == look]
        for stage, found in ((cells[cell], fitting), (cells.get(cell._replace(seed=None)), looks)):
            if stage and fitting and found and not stage.is_finished:
                with replacing(stage.output) as temporary:
                    shutil.copyfile(found[0], temporary)
        if fitting:
            print(f"Kept the score that an earlier version gave {cell}")
            old["cells"].remove(row)
    if old["cells"]:
        write_json(path, old)
    else:
        path.unlink()


def _has_same_settings(old: Mapping[str, Any], new: Mapping[str, Any], method: Method) -> bool:
    """That format lists each stage's overrides, with the method's own among them."""
    now = {**new["overrides"], **method.overrides}
    then = {
        (stage, key): value
        for stage, values in old["overrides"].get(method.name, {}).items()
        for key, value in values.items()
    }
    written = {name for stage, key in then for name in (key, f"{stage}.{key}")}
    return (
        all(old[name] == new[name] for name in ("split", "encoder", "max_target", "samples"))
        and new["overrides"].keys() <= written
        and all(
            now.get(f"{stage}.{key}", now.get(key, x if _REWORDED.match(key) else ...)) == x
            for (stage, key), x in then.items()
        )
    )
