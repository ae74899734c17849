import spacy
import torch
from thinc.util import has_cupy_gpu

from ..errors import DenkdError
from ..nn.cpu import has_native_bf16

# Batches that suit a few cores would leave most of a GPU idle.
_GPU_BATCHES = 8
ARITHMETICS = ("gpu", "bf16", "fp32")


def batch_size(on_a_cpu: int, device: torch.device) -> int:
    return on_a_cpu if device.type == "cpu" else _GPU_BATCHES * on_a_cpu


def use_device(gpu_id: int) -> None:
    """Thinc keeps its device for each thread, so call this in the thread that does the work."""
    if gpu_id >= 0:
        if has_cupy_gpu and not torch.cuda.is_available():
            raise DenkdError(
                f"Cannot use GPU {gpu_id}: CuPy finds it, but torch {torch.__version__} does not. "
                "Install a CUDA build of torch that suits your driver, or use -1 for the CPU."
            )
        if has_cupy_gpu and gpu_id >= (count := torch.cuda.device_count()):
            raise DenkdError(
                f"Cannot use GPU {gpu_id}: this machine has {count}, and the first is 0. "
                "Name one of them, or use -1 for the CPU."
            )
        try:
            spacy.require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:  # CuPy raises the second
            raise DenkdError(f"Cannot use GPU {gpu_id}: {error}. Use -1 for the CPU.") from error


def arithmetic(gpu_id: int) -> str:
    """What an encoder trains in here, if its precision is left to choose."""
    if gpu_id >= 0:
        return "gpu"
    return "bf16" if has_native_bf16() else "fp32"
