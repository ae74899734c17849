"""The corpora that some of a method's stages read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from spacy.tokens import Doc

from ..annotation.stand_in import label_with
from ..corpora.preparation import SPECIAL, Corpora, Corpus, prepare
from ..corpora.sources import default_source, locate
from ..errors import DenkdError
from ..formats.docbin import read_docbin
from ..formats.reading import Reading, listed
from ..pipeline.tokenizer import blank_pipeline
from ..stages.base import Stage, Stored
from ..stages.configs import naming
from ..support.fingerprints import docs_fingerprint, files_fingerprint, fingerprint
from .methods import Method

Files = dict[Path, Sequence[Doc] | bytes]  # to write once the folder is ours

_RAW_PARTS = {"target", "text"}
_FILES = {"source": "train", "most_gold": "most-gold"}


def read_corpora(
    method: Method, stages: Iterable[Stage], work: Path, cache: Path, files: Files
) -> Corpora:
    own = method.settings
    inputs = [x for corpus in method.corpora.values() for x in listed(corpus.get("inputs"))]
    options = (own.encoding, own.input_format, own.text_column, own.join_lines, own.map, own.ignore)

    def label_source(docs: list[Doc]) -> list[Doc]:
        key = fingerprint(files_fingerprint(str(own.source_model)), docs_fingerprint(docs))
        if (path := work / f"model-labelled-{key}.spacy").exists():
            return list(read_docbin(path, docs[0].vocab))
        labelled = label_with(str(own.source_model), docs)
        files[path] = [doc.copy() for doc in labelled]  # as they are before --map
        return labelled

    return prepare(
        _described(method, stages),
        blank_pipeline(own.lang),
        Reading.of(inputs, *options),
        seed=own.seed,
        locate=partial(locate, uner=own.uner, cache=cache),
        label_source=label_source if own.source_model else None,
    )


def stored(
    corpora: Corpora, stages: Iterable[Stage], work: Path, files: Files
) -> dict[str, Stored]:
    """Those that the stages read, by name. Their docs are added to `files`."""
    path, splitter = work / "splitter.json", corpora.splitter.to_bytes()
    found, files[path] = {"splitter": Stored(path, fingerprint(splitter))}, splitter
    for name in {name for stage in stages for name in stage.inputs.values()}:
        if docs := corpora[name]:
            parts, path = name.split("+"), work / f"{_FILES.get(name, name)}.spacy"
            is_fitted = "gold" in name or not any(corpora.described[x].as_given for x in parts)
            is_source = set(parts) <= {*corpora.sources, "dev"}
            size = len(docs) if is_fitted else None
            found[name], files[path] = Stored(path, docs_fingerprint(docs), size, is_source), docs
    return found


def _described(method: Method, stages: Iterable[Stage]) -> dict[str, Corpus]:
    """A corpus is raw if no stage reads its labels. The target always is."""
    settings, parts = method.settings, dict[str, set[str]]()
    for stage in stages:
        for part, names in stage.inputs.items():
            for name in names.split("+"):
                parts.setdefault("gold" if name == "most_gold" else name, set()).add(part)
    described = {}
    for name in filter(parts.__contains__, method.corpora):
        is_raw = name == "target" or (parts[name] <= _RAW_PARTS and name not in SPECIAL)
        usual = {"lang": settings.lang, "most": settings.max_target} if is_raw else {}
        with naming(f"The corpus {name} of {method.path}"):
            own = {"as_given": settings.as_given, **usual, **method.corpora[name], "is_raw": is_raw}
            corpus = Corpus(**own)
        inputs = [x for x in listed(corpus.inputs) if is_raw or _may_teach(x, method)]
        if not inputs and name != "dev":
            option = (
                f"--{name}" if name in ("source", "target", *SPECIAL) else f"--corpus {name}=FILE"
            )
            cause = "--zero-shot leaves nothing of" if corpus.inputs else "There is no input for"
            raise DenkdError(f'{cause} the corpus "{name}". Give {option}.')
        described[name] = replace(corpus, inputs=inputs)
    return described


def _may_teach(input: str, method: Method) -> bool:
    source, settings = default_source(input), method.settings
    if source and source["lang"] == settings.lang.lower().replace("_", "-").partition("-")[0]:
        verdict = "Left out" if settings.zero_shot else "The run is not zero-shot: it reads"
        print(f"{verdict} {input}, which has labels in the target's language.")
        return not settings.zero_shot
    return True
