import sys
from hashlib import sha256
from pathlib import Path
from typing import Annotated

import typer
from spacy.tokens import Doc
from wasabi import msg
from weasel.cli.assets import fetch_asset
from weasel.util import load_project_config

from spacy_denkd.cli.common import run_script
from spacy_denkd.corpora.preparation import as_tagged, balanced, read_labelled, sample
from spacy_denkd.errors import DenkdError
from spacy_denkd.formats import read_docs
from spacy_denkd.formats.docbin import write_docbin
from spacy_denkd.formats.reading import Reading
from spacy_denkd.formats.wikiann import load_wikiann, split_docs, whole_sentences
from spacy_denkd.pipeline.tokenizer import blank_pipeline
from spacy_denkd.support.fingerprints import distinct

WIKIANN_SENTENCES = 1000


def main(
    lang: str,
    corpus: Path,
    wikiann: str = "",
    uner: Annotated[Path | None, typer.Option(help="Without it, there is no prose.")] = None,
    target_text: str = "",
    max_target: int = 0,
    seed: int = 0,
) -> None:
    """Write English prose and the target's as DocBins. Later stages use them if they are there."""
    files = [corpus / "source/prose.spacy", corpus / lang / "prose.spacy"]
    if uner and (english := _english(uner)):
        nlp, reading = blank_pipeline(), Reading.of([], ignore="OTH")
        train = read_labelled(english, nlp, reading, "train", [], whole=False)
        own = read_docs(target_text, nlp, tags=False, to_train=True) if target_text else ()
        notes: list[str] = []
        target, total = sample(distinct(as_tagged(own, nlp, target_text, notes)), max_target, seed)
        for note in notes:
            print(note)
        if total > len(target):
            print(f"Took {len(target):,} of the {total:,} sentences in {target_text} at random.")
        lines = split_docs(load_wikiann(wikiann, lang)["train"], nlp, with_tags=False)
        target += whole_sentences(lines, WIKIANN_SENTENCES)
        parts: list[list[Doc]] = [balanced(train, seed, []), target]
        for path, docs in zip(files, parts, strict=True):
            print(f"{path}: {write_docbin(path, docs):,} sentences")
        return
    if uner:
        remedy = "Give a folder of Universal NER with --vars.uner."
        if target_text:
            raise DenkdError(f"Only a teacher of English prose can label {target_text}. {remedy}")
        msg.warn(
            "English prose cannot be had, so the pipeline learns from WikiANN alone.",
            f"It will find too many names in running text. {remedy}",
        )
    for path in files:
        path.unlink(missing_ok=True)


def _english(uner: Path) -> Path | None:
    """The training split. If it is an asset of the project and is missing, it is fetched."""
    path = uner / "en_ewt/train.iob2"
    assets = {Path(x["dest"]): x for x in load_project_config(Path.cwd())["assets"]}
    if not path.is_file() and path not in assets:
        raise DenkdError(f"{path} is missing. docs/training.md has the layout of --vars.uner.")
    return path if path.is_file() or _fetch(assets[path], path) else None


def _fetch(asset: dict[str, str], path: Path) -> bool:
    part = path.with_name(f".{path.name}").resolve()
    try:
        fetch_asset(Path.cwd(), asset["url"], part)
        # spaCy checks only MD5, and goes on after a mismatch.
        if sha256(part.read_bytes()).hexdigest() != asset["sha256"]:
            raise DenkdError(f"{asset['url']} is not the file that project.yml expects. Try again.")
        part.replace(path)
    except OSError as error:
        print(f"Cannot fetch {asset['url']} ({type(error).__name__}).", file=sys.stderr)
    finally:
        part.unlink(missing_ok=True)
    return path.is_file()


if __name__ == "__main__":
    run_script(main)
