from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from spacy.language import Language
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import load_model_from_config

from ..errors import DenkdError
from ..models.encoder import EncoderShim
from ..models.onnx import OnnxShim, require
from ..models.taggers import heads_of
from ..nn.bert import PackedBert
from ..pipeline.exported import Exported
from ..pipeline.recogniser import Recogniser
from ..pipeline.tagging import find_component
from ..text.pieces import runs
from ..text.plain import plain_words, spellings
from ..text.tokens import words_of
from ..text.vocabulary import trim

_WIDE = 512
_SCORES = "Any score is that of the pipeline before its export to int8."


@dataclass(frozen=True)
class Agreement:
    tokens: int
    same_tags: float  # the share of tokens
    entities: int  # that the original finds
    f1: float | None  # with the original's entities as the truth

    def __str__(self) -> str:
        line = f"{self.same_tags:.1%} of {self.tokens:,} tokens keep their tag."
        if self.f1 is None:
            return f"{line} Neither pipeline finds an entity there."
        return f"{line} Against the original's {self.entities:,} entities, F1 is {self.f1:.1%}."


def to_int8(nlp: Language, trim_to: Iterable[str] | None = None) -> Language:
    """A copy of `nlp` whose student has an int8 encoder, trimmed to these words if any."""
    require("onnx")
    from .graph import build_graph

    student = find_component(nlp, Recogniser)
    source = _encoder_of(student)
    tokenizer, kept = source.piecer.tokenizer_json, np.arange(source.module.pieces.num_embeddings)
    windowing = source.settings.windowing
    if trim_to is not None and windowing.plain_text:
        trim_to = {x for word in trim_to for x in (word, *spellings(*plain_words([word], len)))}
    if trim_to is not None:
        tokenizer, kept = trim(tokenizer, trim_to)

    config = nlp.config.copy()
    component = config["components"][student.name]
    component |= {"mc_samples": 0, "objectives": None}
    component["model"] = {
        "@architectures": "spacy-denkd.OnnxTagger.v1",
        "running": windowing.running,
        "window": windowing.size,
        "overlap": windowing.overlap,
        "plain_text": windowing.plain_text,
    }
    copy = load_model_from_config(config, meta=dict(nlp.meta), auto_fill=True)
    exported = find_component(copy, Exported)
    exported.cfg.update(student.cfg)
    [shim] = exported.model.shims
    assert isinstance(shim, OnnxShim)
    sample = (batch for *_, batch in source.batches(list(map(nlp.make_doc, sample_texts()))))
    head = heads_of(student.model).module.heads[0]
    graph = build_graph(source.module, head, kept, sample)
    shim.take(graph, tokenizer, is_narrow=source.module.width < _WIDE)
    # The others come last: as it loads, an entity ruler runs the components before it.
    copy.from_bytes(nlp.to_bytes(exclude=[student.name]), exclude=[student.name])
    copy.meta["requirements"] = [*copy.meta.get("requirements", []), "onnxruntime>=1.20"]
    # Or pip would take its wheel for the original's, which is installed already.
    copy.meta["version"] = f"{copy.meta['version'].partition('+')[0]}+int8"
    copy.meta["notes"] = f"{copy.meta.get('notes', '')} {_SCORES}".strip()
    copy.meta.pop("denkd_key", None)  # it is not the output of a stage of `denkd train`
    return copy


def sample_texts() -> list[str]:
    """A few sentences in many languages."""
    return (files(__package__) / "sample.txt").read_text("utf-8").splitlines()


def words_to_keep(docs: Iterable[Doc]) -> Iterator[str]:
    """For `trim_to`: each token, and each run of them that the encoder reads as a whole."""
    for doc in docs:
        words, spaces = words_of(doc), doc.to_array("SPACY").tolist()
        yield from words
        yield from ("".join(words[a:b]) for a, b in runs(words, spaces) if b - a > 1)


def compare(original: Language, exported: Language, texts: Sequence[str]) -> Agreement:
    pairs = list(zip(exported.pipe(texts), original.pipe(texts), strict=True))
    same = np.concatenate([(_tags(ours) == _tags(theirs)).all(axis=1) for ours, theirs in pairs])
    f1 = get_ner_prf([Example(*pair) for pair in pairs])["ents_f"]
    return Agreement(len(same), float(same.mean()), sum(len(doc.ents) for _, doc in pairs), f1)


def _tags(doc: Doc) -> np.ndarray:
    return doc.to_array(["ENT_IOB", "ENT_TYPE"])


def _encoder_of(student: Recogniser) -> EncoderShim:
    match student.model.get_ref("tok2vec").shims:
        case [OnnxShim()]:
            raise DenkdError("The pipeline is already exported. Name the original.")
        case [EncoderShim() as shim] if isinstance(shim.module, PackedBert):
            return shim
    raise DenkdError(
        f'"{student.name}" cannot be exported: that needs spacy-denkd.Encoder.v2 with a BERT, '
        "RoBERTa, XLM-R or CamemBERT model. Use the pipeline as it is."
    )
