"""The top module of the wheel spacy-denkd-runtime, which has a copy of the plugin in `lib`.

The copy is used only where the plugin is not installed, so each name is registered once.
"""

import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

if not find_spec("spacy_denkd"):
    sys.path.append(str(Path(__file__).with_name("lib")))
try:
    for _name in ("factories", "sentences", "tokenizer", "tokenizer_v1"):
        import_module(f"spacy_denkd.pipeline.{_name}")
except ModuleNotFoundError as error:
    if not (error.name or "").startswith("spacy_denkd."):
        raise
    # Every spaCy pipeline imports this module, so the others must still load.
    warnings.warn("spacy-denkd is too old for an export. Upgrade or uninstall it.", stacklevel=1)
AnyLanguage = import_module("spacy_denkd.pipeline.language").AnyLanguage
