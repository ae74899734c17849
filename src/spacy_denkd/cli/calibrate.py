from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from ..errors import check_range
from .common import check_apart, check_labels, check_pipeline_output, load_pipeline
from .options import Encoding, Force, GpuId, Ignore, InputFormat, Map, Model, TextColumn

_PRECISIONS = [0.8, 0.9, 0.95]


def calibrate(
    model: Model,
    gold: Annotated[str, typer.Argument(help="About 100 labelled sentences, or more.")],
    output: Annotated[Path, typer.Argument(help="The folder for the calibrated pipeline.")],
    precision: Annotated[
        list[float] | None, typer.Option(help="Find the threshold for this precision. Repeats.")
    ] = None,
    limit: Annotated[int, typer.Option(help="Use only the first so many docs. 0 is all.")] = 0,
    force: Force = False,
    map: Map = None,
    ignore: Ignore = None,
    text_column: TextColumn = None,
    input_format: InputFormat = None,
    encoding: Encoding = None,
    gpu_id: GpuId = -1,
) -> None:
    """Fit a model's confidence to labelled text, and find thresholds for min_confidence."""
    from wasabi import table

    from ..evaluation.calibration import find_threshold, fit_temperature
    from ..evaluation.outcomes import Scored
    from ..evaluation.uncertainty import calibration_error
    from ..formats import read_gold
    from ..formats.reading import Reading
    from ..pipeline.privacy import save_pipeline
    from ..pipeline.recogniser import Recogniser
    from ..pipeline.tagging import find_component
    from ..support.files import replacing

    for wanted in precision or []:
        check_range("--precision", wanted, 0, 1)
    check_range("--limit", limit, 0)
    check_apart(gold, output)
    check_pipeline_output(output, force)
    reading = Reading.of([gold], encoding, input_format, text_column, map=map, ignore=ignore)
    nlp = load_pipeline(model, gpu_id)
    student = find_component(nlp, Recogniser)
    docs = list(islice(read_gold(gold, nlp, reading, split="validation"), limit or None))
    labels = {entity.label_ for doc in docs for entity in doc.ents}
    reading.labels.check_used(student.labels)
    check_labels(gold, labels, {x for x in student.labels if x not in reading.labels.ignored})
    scored = replace(Scored.by(nlp, docs, "Predicting", Recogniser), ignored=reading.labels.ignored)
    before = scored.outcomes(student.decoding, student.temperature)
    student.temperature = fit_temperature(scored, student.decoding, student.temperature)
    after = scored.outcomes(student.decoding, student.temperature)
    with replacing(output) as temporary:
        save_pipeline(nlp, temporary)
    errors = [calibration_error(x.confidence, x.right) for x in (before, after)]
    print(f"Fitted the temperature {student.temperature} to {len(after.right):,} entities.")
    print(f"Their calibration error went from {errors[0]:.3f} to {errors[1]:.3f}.")
    rows = []
    for wanted in precision or _PRECISIONS:
        cut = find_threshold(after, wanted)
        found = cut and (cut.min_confidence, f"{cut.precision:.1%}", f"{cut.kept:.1%}")
        rows.append((f"{wanted:.1%}", *(found or ("out of reach", "-", "-"))))
    print(table(rows, header=("Wanted", "min_confidence", "Precision", "Kept"), divider=True))
    print(f"Saved to {output}")
