"""What a saved pipeline leaves out, so that it can be passed on."""

import json
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.strings import StringStore
from spacy.util import load_config

from ..support.fingerprints import is_path, public_name

# Where a config has what training read. Nothing in them is read when a pipeline loads.
_FOR_TRAINING = ("corpora", "initialize")


def save_pipeline(nlp: Language, folder: Path) -> None:
    Language.to_disk(nlp, folder)
    forget(nlp, folder)


def forget(nlp: Language, folder: Path) -> None:
    """Take the words that it has met, and its maker's paths, out of a saved pipeline.

    Each file is replaced and not written over, because it may be a link to another's.
    """
    if (path := folder / "vocab/strings.json").exists():
        labels = {str(label) for own in nlp.pipe_labels.values() for label in own}
        keys = getattr(nlp.vocab.vectors, "key2row", ())
        words = (nlp.vocab.strings[key] for key in keys if key in nlp.vocab.strings)
        path.unlink()
        StringStore([*labels, *words]).to_disk(path)
    if (path := folder / "config.cfg").exists():
        config = load_config(path)
        for section in _FOR_TRAINING:
            config[section] = _without_paths(config[section])
        for component in config["components"].values():
            _name_encoders(component)
        needed = json.dumps([config["nlp"], config["components"]])
        for name, value in config["paths"].items():
            if name == "encoder":
                config["paths"][name] = public_name(value)
            elif f"paths.{name}}}" not in needed and f"paths:{name}}}" not in needed:
                config["paths"][name] = None
        path.unlink()
        config.to_disk(path, interpolate=False)
    if (path := folder / "meta.json").exists():
        meta: Any = srsly.read_json(path)
        for source in meta.get("sources", ()):
            if isinstance(source, dict) and "name" in source:
                source["name"] = public_name(source["name"])
        path.unlink()
        srsly.write_json(path, meta)


def _without_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_paths(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without_paths(inner) for inner in value]
    return None if is_path(value) else value


def _name_encoders(block: dict[str, Any]) -> None:
    """Ours read the pretrained encoder only when they are initialised."""
    kind = str(block.get("@architectures") or block.get("factory"))
    for key, value in block.items():
        if isinstance(value, dict):
            _name_encoders(value)
        elif key in ("name", "encoder") and kind.startswith(("spacy-denkd.", "denkd_")):
            block[key] = public_name(value)
