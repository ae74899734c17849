from pathlib import Path

from spacy_denkd.cli.common import run_script
from spacy_denkd.corpora.sources import CATALOGUE, locate, user_cache
from spacy_denkd.errors import DenkdError
from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.formats.wikiann import load_wikiann, split_docs, whole_sentences
from spacy_denkd.pipeline.tokenizer import blank_pipeline


def main(wikiann: str, lang: str, output: Path, uner: str = "", most: int = 1000) -> None:
    """Get the sources' prose before anything trains, and write WikiANN's whole sentences.

    Of several languages, each also gets a file in a folder of its own, beside that of OUTPUT.
    """
    try:
        for name in CATALOGUE:
            locate(name, uner, user_cache(), "--vars.uner")
    except DenkdError as error:
        raise DenkdError(f"{error} Or run the workflow `paper`, which needs no prose.") from error
    docs, nlp = [], blank_pipeline()
    for code in lang.split(","):
        lines = split_docs(load_wikiann(wikiann, code)["train"], nlp, with_tags=False)
        docs += (own := list(whole_sentences(lines, most)))
        if code != lang:
            write_docbin(output.parent.with_name(code) / output.name, own)
    print(f"{output}: {write_docbin(output, docs):,} sentences")


if __name__ == "__main__":
    run_script(main)
