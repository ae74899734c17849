"""Running a `denkd` command in its own process, under a cap on time and memory."""

import subprocess
import sys
import time
from tempfile import TemporaryFile
from typing import Any

from spacy_denkd.errors import DenkdError

from .memory import peak_of


def cost(*arguments: object, seconds: int = 1800, megabytes: int = 8000) -> dict[str, Any]:
    """From its start to its end, with its exit code and the last line of its standard error."""
    command = [sys.executable, "-m", "spacy_denkd", *map(str, arguments)]
    start = time.perf_counter()
    with (
        TemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log) as process,
        peak_of(process.pid) as peak,
    ):
        while process.poll() is None:
            if time.perf_counter() - start > seconds or peak.megabytes > megabytes:
                process.kill()
                raise DenkdError(f"denkd {arguments[0]} passed {seconds} s or {megabytes} MB.")
            time.sleep(0.02)
        log.seek(0)
        said = "".join(log.read().decode().splitlines()[-1:])
    taken = round(time.perf_counter() - start, 1)
    return {"seconds": taken, "mb": peak.megabytes, "code": process.returncode, "said": said}
