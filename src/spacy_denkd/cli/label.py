from pathlib import Path
from typing import Annotated

import typer

from ..defaults import DEFAULT_SAMPLES
from . import options
from .common import check_output_file, load_pipeline, ray_mapper


def label(
    teacher: Annotated[str, typer.Argument(help="A pipeline with a denkd_teacher or a denkd_ner.")],
    target: Annotated[str, typer.Argument(help="The text to label. Its own tags are ignored.")],
    output: Annotated[Path, typer.Argument(help="The file of soft labels to write.")],
    samples: Annotated[
        int, typer.Option(help="Passes with dropout. 0 is one without.")
    ] = DEFAULT_SAMPLES,
    seed: Annotated[int, typer.Option(help="The seed of the dropout.")] = 0,
    plain: Annotated[
        bool, typer.Option("--plain", help="Add a pass without dropout, for the ablations.")
    ] = False,
    text_column: options.TextColumn = None,
    input_format: options.InputFormat = None,
    join_lines: options.JoinLines = False,
    encoding: options.Encoding = None,
    ray: options.Ray = None,
    ray_cpus: options.RayCpus = options.DEFAULT_RAY_CPUS,
    gpu_id: options.GpuId = -1,
) -> None:
    """Give raw text Monte-Carlo soft labels, for students to train on."""
    from ..formats import read_docs
    from ..formats.reading import Reading
    from ..pipeline.base import TaggerPipe
    from ..pipeline.tagging import find_component
    from ..stages import soft_labels
    from ..support.files import alone

    check_output_file(output, target, teacher)
    reading = Reading.of([target], encoding, input_format, text_column, join_lines)
    nlp = load_pipeline(teacher, -1 if ray else gpu_id)
    find_component(nlp, TaggerPipe)
    docs = read_docs(target, nlp, reading, tags=False, to_train=True)
    with alone(output), ray_mapper(ray, ray_cpus, teacher, gpu_id) as mapper:
        meta = soft_labels.label(
            nlp, docs, output, samples=samples, seed=seed, plain=plain, mapper=mapper
        )
    print(f"Wrote soft labels for {meta['docs']:,} distinct docs to {output}")
