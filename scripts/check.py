from pathlib import Path
from typing import Annotated

import typer

from spacy_denkd.cli.common import run_script
from spacy_denkd.defaults import DEFAULT_ENCODER
from spacy_denkd.formats.wikiann import load_wikiann
from spacy_denkd.models.devices import use_device
from spacy_denkd.nn.pretrained import load_pretrained
from spacy_denkd.support.files import write_json


def main(
    output: Path,
    wikiann: Annotated[str, typer.Option()],
    lang: Annotated[str, typer.Option()],
    encoder: Annotated[str, typer.Option()],
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)],
    samples: Annotated[int, typer.Option(min=0, max=1000)],
    max_target: Annotated[int, typer.Option(min=0)],
    gpu_id: Annotated[int, typer.Option(min=-1)],
) -> None:
    """Check the workflow's variables before anything long starts, and record them."""
    settings = {name: value for name, value in locals().items() if name != "output"}
    # spaCy accepts a mistyped variable in silence, so show what is in force.
    print(", ".join(f"{name}: {value}" for name, value in settings.items()), flush=True)
    use_device(gpu_id)
    for code in lang.split(","):
        load_wikiann(wikiann, code)
    load_pretrained(encoder or DEFAULT_ENCODER)
    write_json(output, settings)


if __name__ == "__main__":
    run_script(main)
