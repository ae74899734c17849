"""The table that sets the models of one run side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ..nn.cpu import has_native_bf16
from ..pipeline.decoding import DECODINGS
from .outcomes import Scored


def scores_by_decoding(scored: Scored, without: str) -> dict[str, Any]:
    """Scores on all docs and, if some hold the word `without`, on the others."""
    others = [i for i, doc in enumerate(scored.gold) if all(t.text != without for t in doc)]
    parts = {"all": scored}
    if 0 < len(others) < len(scored.gold):
        parts[f"without {without}"] = scored.select(others)
    return {
        name: {"docs": len(part.gold), **{d: part.outcomes(d).scores for d in DECODINGS}}
        for name, part in parts.items()
    }


def f1_table(models: Mapping[str, dict[str, Any]]) -> str:
    """F1 in percent, from each model's `scores_by_decoding`."""
    columns = [(part, decoding) for part in next(iter(models.values())) for decoding in DECODINGS]
    rows = [
        [name, *(f"{100 * scores[part][decoding]['ents_f']:.2f}" for part, decoding in columns)]
        for name, scores in models.items()
    ]
    return markdown(["F1", *(f"{part}, {decoding}" for part, decoding in columns)], rows)


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def machine() -> dict[str, Any]:
    return {
        "cpu": torch.cpu.get_capabilities().get("cpu_name"),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "native_bf16": has_native_bf16(),
        "vnni": any(torch.cpu.get_capabilities().get(x) for x in ("avx512_vnni", "avx_vnni")),
        "threads": torch.get_num_threads(),
    }
