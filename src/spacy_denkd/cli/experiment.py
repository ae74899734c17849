import re
from pathlib import Path
from typing import Annotated, Any

import typer

from ..defaults import DEFAULT_ENCODER, DEFAULT_MAX_TARGET
from ..errors import DenkdError, check_range
from . import options


def experiment(
    context: typer.Context,
    langs: Annotated[str, typer.Option(help="WikiANN codes, such as es,hi. `paper` is its 27.")],
    methods: Annotated[str, typer.Option(help="Names or .cfg files, such as denkd,ftdt.")],
    output: Annotated[Path, typer.Option(help="A new folder, or that of an earlier experiment.")],
    seeds: Annotated[int, typer.Option(help="How many, from 0.")] = 1,
    wikiann: Annotated[str, typer.Option(help="A hub name or a folder.")] = "unimelb-nlp/wikiann",
    split: Annotated[str, typer.Option(help="What to score on: test or validation.")] = "test",
    encoder: options.Encoder = DEFAULT_ENCODER,
    configs: options.Configs = None,
    student: options.StudentConfig = None,
    max_target: Annotated[
        int, typer.Option(help="Use the first so many target sentences. 0 is all.")
    ] = DEFAULT_MAX_TARGET,
    samples: options.Samples = None,
    cache: Annotated[
        Path | None, typer.Option(help="A folder in which experiments share their stages.")
    ] = None,
    ray: options.Ray = None,
    ray_cpus: options.RayCpus = options.DEFAULT_RAY_CPUS,
    gpu_id: options.GpuId = -1,
) -> None:
    """Compare methods on WikiANN, over languages and seeds.

    Further options override the configs, as in `denkd train`.
    """
    from ..experiment import grid, tables
    from ..runs.methods import load_method

    overrides = options.read_overrides(
        context, "Join languages or methods with commas, as in es,hi."
    )
    codes = _listed("--langs", langs.lower())
    check_range("seeds", seeds, 1, 100)
    encoder = encoder or DEFAULT_ENCODER  # as the workflow leaves it
    if ray and Path(encoder).is_dir():
        encoder = str(Path(encoder).resolve())  # a worker has another working folder
    settings = {"encoder": encoder, "configs": configs, "student": student, "samples": samples}
    given: dict[str, Any] = {**settings, "max_target": max_target, "overrides": overrides}
    results = grid.experiment(
        list(tables.papers_f1()) if codes == ["paper"] else codes,
        [load_method(name).with_settings(**given) for name in _listed("--methods", methods)],
        output,
        seeds=seeds,
        wikiann=wikiann,
        split=split,
        gpu_id=gpu_id,
        cache=cache,
        ray=ray,
        ray_cpus=ray_cpus,
    )
    print(tables.write_up(results))
    if failures := results["failures"]:
        raise DenkdError(
            f"{len(failures)} cell(s) failed. {output / 'results.md'} has the causes, and the "
            "same command tries them again."
        )


def _listed(option: str, text: str) -> list[str]:
    names = list(dict.fromkeys(filter(None, map(str.strip, re.split("[,;]", text)))))
    if not names:
        raise DenkdError(f"{option} is empty. Name at least one.")
    return names
