import spacy

from ..errors import DenkdError
from ..nn.cpu import has_native_bf16


def use_device(gpu_id: int) -> None:
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except ValueError as error:
            raise DenkdError(f"Cannot use GPU {gpu_id}: {error}. Use -1 for the CPU.") from error


def arithmetic(gpu_id: int) -> str:
    """What an encoder trains in here, if its precision is left to choose."""
    if gpu_id >= 0:
        return "gpu"
    return "bf16" if has_native_bf16() else "fp32"
