import os
from functools import cache
from multiprocessing.context import get_spawning_popen
from typing import Any

import torch


@cache
def has_native_bf16() -> bool:
    """Whether this CPU multiplies bf16 in hardware. Emulated, it is far slower than fp32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@cache
def has_onednn() -> bool:
    """Whether torch has oneDNN, and this CPU the instructions that make it fast."""
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return is_x86 and torch.backends.mkldnn.is_available()


@cache
def has_avx512() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


def limit_kernel_caches() -> None:
    """oneDNN and torch each keep a kernel for every shape of batch, up to 1,024 and 500 MB.

    This many still serve short texts one at a time. Both read the limit when they first run.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "256")


@cache
def make_forks_safe() -> None:
    """Give forked children one thread: they would wait for ever on the parent's thread pool."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class SharesCores:
    """Sent to a spawned child, as by `n_process`, this gives it one thread, as a forked one has."""

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_for_a_child": get_spawning_popen() is not None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.pop("_for_a_child", False):
            torch.set_num_threads(1)
        self.__dict__.update(state)
