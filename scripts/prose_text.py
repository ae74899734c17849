import sys
from collections.abc import Iterable
from pathlib import Path

from spacy_denkd.cli.common import load_pipeline, run_script
from spacy_denkd.errors import DenkdError
from spacy_denkd.formats import read_records
from spacy_denkd.formats.wikiann import load_wikiann, split_docs, whole_sentences
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.support.files import write_text

TREEBANKS = {"pt": "pt_bosque", "da": "da_ddt", "zh": "zh_gsd"}


def main(uner: Path, wikiann: str, baseline: str, output: Path) -> None:
    """Write each language's raw target text, after checking what the later steps need."""
    for name in ("en_ewt", "de_pud", *TREEBANKS.values()):
        if not (uner / name / "test.iob2").is_file():
            raise DenkdError(
                f"{uner / name / 'test.iob2'} is missing. Name a folder of Universal NER with "
                "`spacy project run prose . --vars.uner FOLDER`. docs/training.md has its layout."
            )
    load_pipeline(baseline)
    nlp = blank_pipeline()

    def write(lang: str, texts: Iterable[str]) -> None:
        write_text(output / f"{lang}.txt", "\n".join(texts))

    for lang, name in TREEBANKS.items():
        write(lang, (x.text for x in read_records(uner / name / "train.iob2", nlp, tags=False)))
    # German has only a test split, so its text is those lines of WikiANN that are sentences.
    docs = split_docs(load_wikiann(wikiann, "de")["train"], nlp, with_tags=False)
    write("de", (doc.text for doc in whole_sentences(docs, sys.maxsize)))


if __name__ == "__main__":
    run_script(main)
