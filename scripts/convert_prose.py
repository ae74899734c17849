from pathlib import Path

from spacy_denkd.cli.common import run_script
from spacy_denkd.corpora.sources import locate, user_cache
from spacy_denkd.errors import DenkdError
from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.formats.wikiann import load_wikiann, split_docs, whole_sentences
from spacy_denkd.pipeline.tokenizer import blank_pipeline


def main(wikiann: str, lang: str, output: Path, uner: str = "", most: int = 1000) -> None:
    """Get the English prose before anything trains, and write WikiANN's whole sentences."""
    try:
        locate("en_ewt", uner, user_cache(), "--vars.uner")
    except DenkdError as error:
        raise DenkdError(f"{error} Or run the workflow `paper`, which needs no prose.") from error
    lines = split_docs(load_wikiann(wikiann, lang)["train"], blank_pipeline(), with_tags=False)
    print(f"{output}: {write_docbin(output, whole_sentences(lines, most)):,} sentences")


if __name__ == "__main__":
    run_script(main)
