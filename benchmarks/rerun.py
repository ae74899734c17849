"""Some of a method's stages, run on the outputs of a finished run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spacy.util import load_config

from spacy_denkd.runs.recipe import load_recipe
from spacy_denkd.stages.base import Options, Stage, StoredCorpus
from spacy_denkd.stages.training import TrainingStage
from spacy_denkd.support.fingerprints import files_fingerprint


def run_stages(
    outputs: Mapping[str, Path],
    given: Mapping[str, Path],
    sentences: int,
    method: str = "prose",
    **settings: Any,
) -> None:
    """Both mappings are by the names that the method gives its stages and corpora."""
    encoder = load_config(given["adapt"] / "config.cfg")["paths"]["encoder"]
    recipe = load_recipe(method, Options(), encoder=encoder, **settings)
    known: dict[str, Stage | StoredCorpus] = {
        name: StoredCorpus(path, files_fingerprint(str(path))) for name, path in given.items()
    }
    for name, output in outputs.items():
        stage = known[name] = recipe.stages[name]
        if isinstance(stage, TrainingStage) and stage.sized_by:
            stage.scale_steps(sentences)
        stage.bind({part: known[x] for part, x in stage.inputs.items()}, recipe.options)
        stage.name, stage.output = output.name.replace("-", "_"), output
        stage.finish()
