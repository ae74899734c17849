from collections.abc import Callable
from pathlib import Path

from spacy_denkd.cli.common import load_pipeline, run_script
from spacy_denkd.evaluation.spans import evaluate
from spacy_denkd.formats import read_records
from spacy_denkd.support.files import write_json

CASES: dict[str, Callable[[str], str]] = {
    "as written": str,
    "lower case": str.lower,
    "capitals": str.upper,
}


def main(model: str, gold: str, output: Path) -> None:
    """Score a pipeline on labelled text as it is written, in lower case and in capitals."""
    nlp = load_pipeline(model)
    # The offsets must hold in every case, and the capital of ß is two letters.
    records = [x for x in read_records(gold, nlp) if len(x.text.upper().lower()) == len(x.text)]
    scores = {
        name: evaluate(nlp, [x._replace(text=case(x.text)) for x in records]).scores["ents_f"]
        for name, case in CASES.items()
    }
    write_json(output, {"texts": len(records), "ents_f": scores})
    print(scores)


if __name__ == "__main__":
    run_script(main)
