"""The corpora that some of a method's stages read."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from spacy.tokens import Doc

from ..annotation.outside import Outside
from ..corpora.described import SPECIAL, Corpora, Corpus
from ..corpora.labels import read_knows
from ..corpora.model_labelled import SourceModel
from ..corpora.preparation import Preparation
from ..corpora.sources import locate
from ..errors import DenkdError
from ..formats.labels import joined, parted
from ..formats.reading import Reading, listed
from ..pipeline.tokenizer import blank_pipeline
from ..stages.base import Stage, Stored
from ..stages.configs import naming
from ..support.fingerprints import docs_fingerprint, fingerprint
from .methods import Method

Files = dict[Path, Sequence[Doc] | bytes]  # to write once the folder is ours

_RAW_PARTS = {"target", "text"}
_MADE_FROM = {"most_gold": "gold", "model_labelled": "source", "more_target": "target"}
_FILES = {"source": "train", "most_gold": "most-gold"}


def reading_of(method: Method) -> Reading:
    own = method.settings
    inputs = [x for corpus in method.corpora.values() for x in listed(corpus.get("inputs"))]
    inputs += listed(own.patterns)
    options = (own.encoding, own.input_format, own.text_column, own.join_lines, own.map, own.ignore)
    return Reading.of(inputs, *options)


def read_corpora(
    method: Method, stages: Iterable[Stage], work: Path, cache: Path, files: Files, *, target: bool
) -> Corpora:
    """With `target`, that is read even if none of the stages reads it."""
    own, reading = method.settings, reading_of(method)
    wanted = parted(listed(own.labels))
    models = {name: Outside(name, reading.labels, wanted) for name in own.outside_models}
    _check_wanted(wanted, list(models.values()))
    source_model = SourceModel(models[own.source_model], wanted, work) if own.source_model else None
    labelled = (x for name, x in method.corpora.items() if name not in ("target", "names", "dev"))
    corpora = Preparation(
        _described(method, stages, target),
        blank_pipeline(),
        reading,
        partial(locate, uner=own.uner, cache=cache),
        seed=own.seed,
        langs=own.langs,
        lang_column=own.lang_column,
        zero_shot=own.zero_shot,
        knows=read_knows(listed(own.knows), [x for y in labelled for x in listed(y.get("inputs"))]),
        patterns=listed(own.patterns),
        source_model=source_model,
        outside={name: set(models[name].labels) for name in listed(own.teacher_model)},
    )()
    if "source" in corpora.described and (lacking := set(wanted) - corpora.labels):
        raise DenkdError(f"No source text is left to label with {joined(lacking)}. Give --source.")
    files |= source_model.to_store if source_model else {}
    return corpora


def _check_wanted(wanted: Sequence[str], models: Sequence[Outside]) -> None:
    if wanted and not models:
        raise DenkdError("--labels are taken from --source-model or --teacher-model. Give one.")
    has = " ".join(f"{x.name} has the labels {joined(x.offered) or 'none'}." for x in models)
    if lacking := set(wanted) - {label for model in models for label in model.labels}:
        raise DenkdError(f"--labels has {joined(lacking)}, which no model has. {has}")
    for model in (model for model in models if not model.labels):
        raise DenkdError(f"No label is taken from {model.name}. Add to --labels. {has}")


def stored(
    corpora: Corpora, stages: Iterable[Stage], work: Path, files: Files
) -> dict[str, Stored]:
    """Those that the stages read, by name. Their docs are added to `files`."""
    path, splitter = work / "splitter.json", corpora.splitter.to_bytes()
    found, files[path] = {"splitter": Stored(path, fingerprint(splitter))}, splitter
    for name in {name for stage in stages for name in stage.inputs.values()}:
        if docs := corpora[name]:
            parts = name.split("+")
            key = docs_fingerprint(docs)
            path = work / f"{_FILES.get(name, name) if len(parts) < 4 else key}.spacy"
            own = [corpora.described.get(x.partition("@")[0], Corpus()) for x in parts]
            sizes = [(len(corpora[x]), y.counts_as) for x, y in zip(parts, own, strict=True)]
            is_fitted = "gold" in name or not any(x.as_given for x in own)
            size = sum(min(size, most or size) for size, most in sizes) if is_fitted else None
            is_source = set(parts) <= {*corpora.sources, "dev"}
            found[name], files[path] = Stored(path, key, size, is_source), docs
    return found


def _described(method: Method, stages: Iterable[Stage], target: bool) -> dict[str, Corpus]:
    """A corpus is raw if no stage reads its labels. The target always is."""
    settings, parts = method.settings, {"target": {"target"}} if target else {}
    read = [(x, y) for stage in stages for x, own in stage.inputs.items() for y in own.split("+")]
    for part, name in read:
        parts.setdefault(_MADE_FROM.get(name, name), set()).add(part)
    described = {}
    for name in filter(parts.__contains__, method.corpora):
        is_raw = name == "target" or (parts[name] <= _RAW_PARTS and name not in SPECIAL)
        usual = {"most": settings.max_target} if is_raw else {}
        with naming(f"The corpus {name} of {method.path}"):
            own = {"as_given": settings.as_given, **usual, **method.corpora[name], "is_raw": is_raw}
            own["inputs"] = listed(own.get("inputs"))
            if name != "target" or ("text", "more_target") not in read:
                own["more"] = 0
            described[name] = Corpus(**own)
        if not described[name].inputs and name not in ("dev", "names"):
            is_usual = name in ("source", "target", *SPECIAL)
            option = f"--{name}" if is_usual else f"--corpus {name}=FILE"
            raise DenkdError(f'There is no input for the corpus "{name}". Give {option}.')
    return described
