"""The labelled corpora that a method can name: those of Universal NER (Mayhew et al. 2024)."""

import logging
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from spacy.util import load_config

from ..errors import DenkdError
from .languages import plain_code

HOST = "https://raw.githubusercontent.com/UniversalNER"
NO_ENTITY = "OTH"  # a tag that some of them have
CATALOGUE: dict[str, Any] = dict(load_config(Path(__file__).with_name("sources.cfg")))


def user_cache() -> Path:
    """It holds the sources, and the teachers that have seen nothing else."""
    path = Path(os.environ.get("DENKD_CACHE") or user_cache_path("spacy-denkd", False)).expanduser()
    path.mkdir(mode=0o700, parents=True, exist_ok=True)  # a source may be private
    return path


def default_source(name: str) -> dict[str, Any] | None:
    """The entry for a name such as en_ewt or en_ewt:dev, unless a file has that name."""
    corpus = name.partition(":")[0]
    return None if Path(corpus).exists() else CATALOGUE.get(corpus)


def in_language(input: str, langs: Iterable[str]) -> bool:
    """Whether the input is a default source with labels in one of these languages."""
    own = (default_source(input) or {}).get("langs", ())
    return any(plain_code(lang).partition("-")[0] in own for lang in langs)


def may_teach(input: str, langs: Iterable[str], zero_shot: bool) -> bool:
    if in_language(input, langs):
        verdict = "Left out" if zero_shot else "The run is not zero-shot: it reads"
        print(f"{verdict} {input}, which has labels in the target's language.")
        return not zero_shot
    return True


def locate(name: str, uner: str | None, cache: Path, option: str = "--uner") -> Path:
    """Its file in the folder `uner`, as it is. Without that, it is downloaded once and checked."""
    corpus, _, split = name.partition(":")
    entry, file = CATALOGUE[corpus], f"{corpus}/{(split := split or 'train')}.iob2"
    remedy = f"Give {option} a folder of Universal NER that has {file}."
    if uner and not Path(uner, file).is_file():
        raise DenkdError(f"{Path(uner, file)} is missing. {remedy}")
    if uner:
        return Path(uner, file)
    if split not in entry["sha256"]:
        raise DenkdError(f"{name} is not among the files that can be downloaded. {remedy}")
    import pooch

    url = f"{HOST}/{entry['repository']}/{entry['commit']}/{corpus}-ud-{split}.iob2"
    path = cache / "uner" / file
    if not path.exists():
        print(f"Downloading {url}", file=sys.stderr)
    pooch.get_logger().setLevel(logging.WARNING)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return Path(pooch.retrieve(url, entry["sha256"][split], path.name, path.parent))
    except OSError as error:  # as all those of requests are
        raise DenkdError(f"Cannot download {url} ({type(error).__name__}). {remedy}") from error
    except ValueError as error:
        raise DenkdError(f"The download of {url} has a wrong checksum. {remedy}") from error
