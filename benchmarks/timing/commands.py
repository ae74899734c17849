"""What a command costs."""

import subprocess
import sys
import time
from tempfile import TemporaryFile
from typing import Any

from spacy_denkd.errors import DenkdError

from .memory import peak_of


def cost(
    *arguments: object,
    module: str = "spacy_denkd",
    refusal: str = "",
    seconds: int = 1800,
    megabytes: int = 8000,
) -> dict[str, Any]:
    """From its start to its end, in its own process. It has to succeed, or else say `refusal`."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    start = time.perf_counter()
    with (
        TemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log) as process,
        peak_of(process.pid) as peak,
    ):
        while process.poll() is None:
            if time.perf_counter() - start > seconds or peak.megabytes > megabytes:
                process.kill()
                raise DenkdError(f"{module} {arguments[0]} passed {seconds} s or {megabytes} MB.")
            time.sleep(0.02)
        log.seek(0)
        said = "".join(log.read().decode().splitlines()[-1:])
    if process.returncode != bool(refusal) or refusal not in said:
        raise DenkdError(f"{module} {arguments[0]} did not end as it should. {said}")
    return {"seconds": round(time.perf_counter() - start, 1), "mb": peak.megabytes}
