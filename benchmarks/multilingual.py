import gc
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_denkd.cli.common import load_pipeline, run_script
from spacy_denkd.corpora.languages import PLACE, inputs_by_language
from spacy_denkd.evaluation.comparison import compare, comparison_table
from spacy_denkd.evaluation.spans import Evaluation, evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.formats.reading import Reading
from spacy_denkd.pipeline.recogniser import Recogniser
from spacy_denkd.pipeline.tagging import find_component
from spacy_denkd.support.files import write_json


def main(
    model: str,
    langs: Annotated[str, typer.Argument(help="With commas between them.")],
    output: Path,
    test: Annotated[list[str], typer.Option(help="One for each language, or a data set.")],
    against: Annotated[str, typer.Option(help=f"Each language's own pipeline, with {PLACE}.")] = "",
    as_paper: Annotated[bool, typer.Option(help="On gold tokens, and no edge trimmed.")] = False,
    gpu_id: int = -1,
) -> None:
    """Score one student in each of its languages, without DATE and MISC."""
    nlp, reading = load_pipeline(model, gpu_id), Reading.of([], ignore="DATE,MISC")
    found: dict[str, Any] = {}
    for name, lang in inputs_by_language(test, langs.split(","), "--test"):
        gc.collect()  # a pipeline holds cycles
        records = list(read_records(name, nlp, reading, split="test", lang=lang))
        models = {"alone": load_pipeline(against.replace(PLACE, lang), gpu_id)} if against else {}
        scores: dict[str, Evaluation] = {}
        for role, own in (models | {"together": nlp}).items():
            find_component(own, Recogniser).cfg["clean_edges"] = not as_paper
            scores[role] = evaluate(own, records, labels=reading.labels, gold_tokens=as_paper)
        found[lang] = compare(scores, {"all": [True] * len(records)})
        print(lang, comparison_table(found[lang]), sep="\n")
    write_json(output, found)


if __name__ == "__main__":
    run_script(main)
