"""Runs `denkd` commands on a two-node Ray cluster, and kills workers partway.

Ray contacts cloud metadata addresses as it starts, so this refuses to run unless loopback is
its only network. test_ray.py gives it such a namespace, and one for its processes.
"""

import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

HEAD = "127.0.0.1:6379"
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def start_node(*options):
    sizes = ("--num-cpus", "1", "--object-store-memory", "80000000")
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", *sizes, *options]
    subprocess.run([*command, "--disable-usage-stats"], check=True)


def processes(title):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if title in path.read_text().partition("\0")[0]:
                yield int(path.parent.name)
        except OSError:
            pass  # it has ended


def fails_while_killed(arguments, always_kill):
    with subprocess.Popen(
        [sys.executable, "-m", "spacy_denkd", *arguments], stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None:
            for pid in processes(always_kill):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)
        said = process.stderr.read().decode()
    assert "Error: Ray's workers keep failing" in said and "Traceback" not in said, said


def denkd(arguments, kill=None, once=None):
    """Kills the newest process with the title `kill`, once a file matches `once`."""
    with subprocess.Popen([sys.executable, "-m", "spacy_denkd", *arguments]) as process:
        while kill and not (any(Path().glob(once)) and any(processes(kill))):
            assert process.poll() is None, "it ended before the kill"
            time.sleep(0.01)
        if kill:
            os.kill(max(processes(kill)), signal.SIGKILL)
    assert process.returncode == 0


if __name__ == "__main__":
    assert os.getpid() == 1
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    commands = json.loads(sys.argv[1])
    start_node("--head", "--port", "6379", "--include-dashboard", "false")
    start_node("--address", HEAD)
    assert len(list(processes("raylet/raylet"))) == 2
    for command in commands:
        (fails_while_killed if "always_kill" in command else denkd)(**command)
