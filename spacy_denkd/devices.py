import spacy

from .errors import DenkdError


def use_device(gpu_id: int) -> None:
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except ValueError as error:
            raise DenkdError(f"Cannot use GPU {gpu_id}: {error}. Use -1 for the CPU.") from error
