import sys
import time
from collections.abc import Callable
from typing import IO, Any

from spacy.language import Language
from spacy.training.loggers import console_logger_v3
from spacy.util import registry

from ..support.progress import progress_bar


@registry.callbacks("spacy-denkd.constant_rates.v1")
def create_constant_rates_v1() -> Callable[[Language], Language]:
    """For [training.before_to_disk]: store each learning rate's peak in place of its schedule.

    `nlp.resume_training()` builds the stored optimiser without resolving the config's
    variables, and a schedule would run out after the steps of the run that is over.
    """
    return with_constant_rates


def with_constant_rates(nlp: Language) -> Language:
    optimizer = nlp.config.interpolate()["training"]["optimizer"]
    for name, value in optimizer.items():
        if isinstance(value, dict) and value.get("@schedules") == "spacy-denkd.warmup_linear.v1":
            nlp.config["training"]["optimizer"][name] = value["rate"]
    return nlp


@registry.loggers("spacy-denkd.ProgressLogger.v1")
def create_progress_logger_v1() -> Callable:
    """spaCy's table, with a bar that shows the time left in a log file too.

    The pipeline's meta gets the time that training took, as `training_seconds`.
    """

    def setup(
        nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr
    ) -> tuple[Callable, Callable]:
        log_table, close_table = console_logger_v3()(nlp, stdout, stderr)
        steps = nlp.config.interpolate()["training"]["max_steps"]
        bar = progress_bar("Training", steps or None, "steps")
        start = time.monotonic()

        def log_step(info: dict[str, Any] | None) -> None:
            if info is not None and any(nlp.pipe_labels.values()):  # or else it has no score
                with bar.external_write_mode(file=stdout):
                    log_table(info)
            if info is not None and info["step"] == 0:
                bar.reset()  # this step also evaluates and saves, which would skew the time left
            else:
                bar.update()

        def finalize() -> None:
            bar.close()
            close_table()
            nlp.meta["training_seconds"] = round(time.monotonic() - start, 1)

        return log_step, finalize

    return setup
