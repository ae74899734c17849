import shutil
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from ..errors import DenkdError
from .common import check_apart, check_pipeline_output, load_pipeline
from .options import Encoding, Force, InputFormat, JoinLines, Model, TextColumn

_CHECKED_SENTENCES = 500
_LEAST_AGREEMENT = 0.9


def export(
    model: Model,
    output: Annotated[Path, typer.Argument(help="The folder for the int8 pipeline.")],
    check_on: Annotated[
        str | None,
        typer.Option(help="Text to compare the two on. Default: --trim-to, or a sample."),
    ] = None,
    trim_to: Annotated[
        str | None, typer.Option(help="Text in your language, to trim the vocabulary to.")
    ] = None,
    force: Force = False,
    text_column: TextColumn = None,
    input_format: InputFormat = None,
    join_lines: JoinLines = False,
    encoding: Encoding = None,
) -> None:
    """Save a pipeline in int8, which is faster on a CPU, smaller, and needs no torch."""
    from ..export.pipeline import compare, sample_texts, to_int8, words_to_keep
    from ..formats import read_docs
    from ..formats.reading import Reading
    from ..pipeline.privacy import save_pipeline
    from ..pipeline.recogniser import Recogniser
    from ..pipeline.tagging import find_component
    from ..support.files import megabytes, replacing

    for input in filter(None, (model, check_on, trim_to)):
        check_apart(input, output)
    check_pipeline_output(output, force)
    reading = Reading.of([check_on, trim_to], encoding, input_format, text_column, join_lines)
    nlp = load_pipeline(model)
    student: Any = find_component(nlp, Recogniser)
    if getattr(student, "mc_samples", 0):
        print("The export has mc_samples = 0: an int8 encoder has no dropout.")
        student.mc_samples = 0
    # A trimmed vocabulary no longer suits the sample's other languages.
    if checked := check_on or trim_to:
        docs = read_docs(checked, nlp, reading, tags=False)
        texts = [doc.text for doc in islice(docs, _CHECKED_SENTENCES)]
    else:
        texts = sample_texts()
    words = None
    if trim_to:
        rest = docs if trim_to == checked else read_docs(trim_to, nlp, reading, tags=False)
        first = map(nlp.make_doc, texts if trim_to == checked else ())
        words = set(words_to_keep(chain(first, rest)))
    # The slow work is done elsewhere, so that a kill leaves nothing beside the output.
    with TemporaryDirectory() as folder:
        save_pipeline(to_int8(nlp, words), saved := Path(folder, "int8"))
        agreement = compare(nlp, load_pipeline(saved), texts)
        print(f"On {checked or 'a built-in sample in many languages'}, {agreement}")
        if agreement.same_tags < _LEAST_AGREEMENT:
            raise DenkdError(
                f"Under {_LEAST_AGREEMENT:.0%} of the tags agree, so nothing was saved. Give "
                "--check-on some text in the pipeline's language, or more text to --trim-to."
            )
        with replacing(output) as temporary:
            shutil.move(saved, temporary)
    print(f"Saved {megabytes(output)} MB to {output}")
