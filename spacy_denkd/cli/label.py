from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer
from filelock import Timeout

from ..errors import DenkdError
from ..formats import read_docs
from ..formats.reading import Reading
from ..pipeline.base import TaggerPipe, find_component
from ..stages import labelling
from ..stages.base import DEFAULT_SAMPLES
from ..support.files import clear_leftovers, lock_of
from .common import check_output_file, load_pipeline, ray_mapper
from .options import (
    DEFAULT_RAY_CPUS,
    Encoding,
    GpuId,
    InputFormat,
    JoinLines,
    Ray,
    RayCpus,
    Samples,
    TextColumn,
)


def label(
    teacher: Annotated[str, typer.Argument(help="A pipeline with a denkd_teacher or a denkd_ner.")],
    target: Annotated[str, typer.Argument(help="The text to label. Its own tags are ignored.")],
    output: Annotated[Path, typer.Argument(help="The file of soft labels to write.")],
    samples: Samples = DEFAULT_SAMPLES,
    seed: Annotated[int, typer.Option(help="The seed of the dropout.")] = 0,
    plain: Annotated[
        bool, typer.Option("--plain", help="Add a pass without dropout, for the ablations.")
    ] = False,
    text_column: TextColumn = None,
    input_format: InputFormat = None,
    join_lines: JoinLines = False,
    encoding: Encoding = None,
    ray: Ray = None,
    ray_cpus: RayCpus = DEFAULT_RAY_CPUS,
    gpu_id: GpuId = -1,
) -> None:
    """Give raw text Monte-Carlo soft labels, for students to train on."""
    check_output_file(output, target, teacher)
    reading = Reading.of([target], encoding, input_format, text_column, join_lines)
    nlp = load_pipeline(teacher, -1 if ray else gpu_id)
    find_component(nlp, TaggerPipe)
    docs = read_docs(target, nlp, reading, tags=False, to_train=True)
    with _alone(output), ray_mapper(ray, ray_cpus, teacher, gpu_id) as mapper:
        meta = labelling.label(
            [nlp], docs, output, samples=samples, seed=seed, plain=plain, mapper=mapper
        )
    print(f"Wrote soft labels for {meta['docs']:,} distinct docs to {output}")


@contextmanager
def _alone(output: Path) -> Iterator[None]:
    """Two commands would share their shards, and the first to end would remove them."""
    lock = lock_of(output)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise DenkdError(f"Another command is writing {output}. Wait, or name another.") from error
    try:
        clear_leftovers(output)
        yield
    finally:
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()
