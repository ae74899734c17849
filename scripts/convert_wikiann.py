from itertools import islice
from pathlib import Path

from spacy_denkd.cli.common import run_script
from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.formats.wikiann import load_wikiann, split_docs
from spacy_denkd.pipeline.tokenizer import blank_pipeline


def main(wikiann: str, lang: str, output: Path, raw: bool = False, limit: int = 0) -> None:
    """Write a language's splits as DocBins. With --raw, the training split has no tags."""
    splits, nlp = load_wikiann(wikiann, lang), blank_pipeline()
    parts = {
        "raw" if raw else "train": islice(
            split_docs(splits["train"], nlp, with_tags=not raw), limit or None
        ),
        "dev": split_docs(splits["validation"], nlp, with_tags=True),
        "test": split_docs(splits["test"], nlp, with_tags=True),
    }
    for name, docs in parts.items():
        path = output / f"{name}.spacy"
        print(f"{path}: {write_docbin(path, docs):,} sentences")


if __name__ == "__main__":
    run_script(main)
