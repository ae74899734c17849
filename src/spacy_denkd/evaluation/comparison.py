"""Several models' scores on one file, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ..nn.cpu import has_native_bf16
from .scores import interval, prf, resampled_f1
from .spans import Evaluation


def compare(
    evaluations: Mapping[str, Evaluation], parts: Mapping[str, Sequence[bool]]
) -> dict[str, Any]:
    """Each model's scores on each part of the texts, and the last one's lead over the others."""
    counts = np.array([evaluation.by_text for evaluation in evaluations.values()])
    resampled = resampled_f1(counts).T
    models: dict[str, Any] = {}
    for name, own, scores in zip(evaluations, counts, resampled, strict=True):
        models[name] = {
            part: {"texts": sum(chosen), **prf(own[np.array(chosen)].sum(axis=0), "ents_")}
            for part, chosen in parts.items()
        }
        if len(models) < len(evaluations):
            models[name]["behind"] = interval(resampled[-1] - scores)
    return models


def comparison_table(models: Mapping[str, Any]) -> str:
    """Of what `compare` returns."""
    last, parts = list(models.items())[-1]
    rows = []
    for name, scores in models.items():
        rows.append([name, *(f"{100 * scores[part]['ents_f']:.2f}" for part in parts)])
        rows[-1].append(lead(scores["behind"]) if "behind" in scores else "")
    header = ["F1", *parts, f"lead of {last} (95% interval)"]
    width = len(header) if any(row[-1] for row in rows) else -1
    return markdown(header[:width], [row[:width] for row in rows])


def lead(gap: Mapping[str, float]) -> str:
    return "{difference:+.2f} ({low:+.2f} to {high:+.2f})".format(**gap)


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
