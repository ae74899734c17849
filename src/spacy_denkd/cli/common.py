"""What the commands and the workflow's scripts share."""

from __future__ import annotations

import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from errno import ENOSPC
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ..errors import DenkdError

if TYPE_CHECKING:
    from spacy.language import Language

    from ..support.batching import Mapper


def run(app: Callable[[], object]) -> None:
    """Run a command. A fault in its input becomes one line and exit code 1."""
    # On Windows, `spacy project` passes on the quotes that hold a path with spaces together.
    sys.argv[1:] = [re.sub(r"^'(.*)'$", r"\1", argument) for argument in sys.argv[1:]]
    if not sys.stderr.isatty():  # a log gets no bars from our libraries either
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    if threading.current_thread() is threading.main_thread():
        # As Ctrl-C, so as to tidy up. An experiment would take SystemExit for one cell's fault.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except DenkdError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        remedy = " Make room, and run the same command again." if error.errno == ENOSPC else ""
        sys.exit(f"Error: {place}{error.strerror or error}.{remedy}")
    except MemoryError:
        sys.exit("Error: the memory is full. Give a smaller input, or use a larger machine.")


def run_script(function: Callable[..., None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(function)
    run(app)


def check_apart(input: str | Path, output: Path) -> None:
    from ..formats.locations import split_name

    if Path(split_name(str(input))[0]).resolve().is_relative_to(output.resolve()):
        raise DenkdError(f"Writing {output} would replace the input {input}. Name another output.")


def check_output_file(output: Path, *inputs: str) -> None:
    """Refuse, before the work starts, a file that cannot be written or that is an input."""
    if output.is_dir():
        raise DenkdError(f"{output} is a folder. Name a file to write.")
    parent = next(parent for parent in output.absolute().parents if parent.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise DenkdError(f"Cannot write {output}: {parent} is not a folder that you may write to.")
    if output.exists() and not output.is_file():
        raise DenkdError(f"{output} is a device or a pipe. Name a file to write.")
    for input in inputs:
        check_apart(input, output)
        if output.exists() and output.resolve().is_relative_to(Path(input).resolve()):
            raise DenkdError(f"{output} is a part of the input {input}. Name another output.")


def check_not_edited(output: Path, force: bool) -> None:
    """For a file that a person goes on to change."""
    if output.is_file() and output.stat().st_size and not force:
        raise DenkdError(f"{output} exists, and may hold your edits. Name another, or add --force.")


def check_pipeline_output(output: Path, force: bool) -> None:
    if not output.exists() or (output.is_dir() and not any(output.iterdir())):
        return
    if not (output / "config.cfg").is_file() or not (output / "meta.json").is_file():
        raise DenkdError(f"{output} exists and is not a pipeline. Name a new folder.")
    if not force:
        raise DenkdError(f"{output} holds a pipeline. Name a new folder, or add --force.")


def check_labels(gold: str, theirs: set[str], ours: set[str]) -> None:
    """Refuse a file whose labels are not the model's, and warn if only some are."""
    from spacy.util import logger

    from ..formats.labels import joined, suggest_map

    both = f"{gold} has the labels {joined(theirs)}, and the pipeline has {joined(ours)}."
    pairs = suggest_map(theirs, ours)
    remedy = f"Add {pairs}." if pairs else "Rename a label with --map OLD=NEW, or --ignore it."
    if ours and theirs.isdisjoint(ours):
        raise DenkdError(f"{both} {remedy}")
    if ours and theirs != ours:
        logger.warning(f"{both} Every {joined(theirs ^ ours)} counts as a mistake. {remedy}")


def load_pipeline(
    name: object, gpu_id: int = -1, overrides: dict[str, Any] | None = None
) -> Language:
    import spacy
    from thinc.api import ConfigValidationError

    from ..models.devices import use_device

    use_device(gpu_id)
    try:
        return spacy.load(str(name), config=overrides or {})
    except OSError as error:
        raise DenkdError(
            f"{name} is neither a pipeline's folder, which has a config.cfg and a meta.json, "
            "nor an installed package."
        ) from error
    except ConfigValidationError as error:
        raise DenkdError(f"Cannot load {name}: {' '.join(str(error).split())[:400]}") from error


@contextmanager
def ray_mapper(address: str | None, cpus: int, model: str, gpu_id: int) -> Iterator[Mapper | None]:
    from ..runs.cluster import connect

    if address is None:
        yield None
    else:
        # Ray reports a lost worker on standard output, where `denkd annotate` writes its rows.
        with redirect_stdout(sys.stderr), connect(address, cpus, gpu_id) as cluster:
            yield cluster.mapper(model)
