from pathlib import Path
from typing import Annotated

import typer

from ..formats import read_docs
from ..pipeline.base import find_component
from ..pipeline.teacher import Teacher
from ..training import labelling
from .running import Encoding, GpuId, check_output_file, load_pipeline


def label(
    teacher: Annotated[str, typer.Argument(help="A pipeline with a denkd_teacher.")],
    target: Annotated[str, typer.Argument(help="The text to label. Its own tags are ignored.")],
    output: Annotated[Path, typer.Argument(help="The file of soft labels to write.")],
    samples: Annotated[int, typer.Option(help="Passes with dropout.")] = labelling.DEFAULT_SAMPLES,
    seed: Annotated[int, typer.Option(help="The seed of the dropout.")] = 0,
    encoding: Encoding = "utf-8",
    gpu_id: GpuId = -1,
) -> None:
    """Give raw text Monte-Carlo soft labels, for students to train on."""
    check_output_file(output, target, teacher)
    nlp = load_pipeline(teacher, gpu_id)
    docs = read_docs(target, nlp, encoding, tags=False)
    meta = labelling.label(find_component(nlp, Teacher), docs, output, samples=samples, seed=seed)
    print(f"Wrote soft labels for {meta['docs']:,} distinct docs to {output}")
