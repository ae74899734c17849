from collections import defaultdict
from itertools import islice
from pathlib import Path

from spacy.tokens import Doc

from spacy_denkd.cli.common import run_script
from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.formats.wikiann import load_wikiann, split_docs
from spacy_denkd.pipeline.tokenizer import blank_pipeline


def main(wikiann: str, lang: str, output: Path, raw: bool = False, limit: int = 0) -> None:
    """Write a language's splits as DocBins. With --raw, the training split has no tags.

    Of several languages, as in es,pt, each also gets a folder of its own beside OUTPUT.
    """
    nlp, files = blank_pipeline(), defaultdict[Path, list[Doc]](list)
    for code in lang.split(","):
        splits = load_wikiann(wikiann, code)
        train = islice(split_docs(splits["train"], nlp, with_tags=not raw), limit or None)
        parts = {
            "raw" if raw else "train": list(train),
            "dev": list(split_docs(splits["validation"], nlp, with_tags=True)),
            "test": list(split_docs(splits["test"], nlp, with_tags=True)),
        }
        for folder in [output] if code == lang else [output, output.with_name(code)]:
            for name, docs in parts.items():
                files[folder / f"{name}.spacy"] += docs
    for path, docs in files.items():
        print(f"{path}: {write_docbin(path, docs):,} sentences")


if __name__ == "__main__":
    run_script(main)
