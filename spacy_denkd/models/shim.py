from typing import Any

import safetensors.torch
import srsly
import torch
from thinc.api import ArgsKwargs, PyTorchShim, get_torch_default_device
from torch import Tensor, nn

from ..errors import DenkdError
from ..nn.cpu import make_forks_safe


class LazyShim(PyTorchShim):
    """Holds a torch module that does not exist until it is initialised or loaded.

    Weights are stored as safetensors: Thinc's own shim stores a pickle.
    """

    def __init__(self) -> None:
        super().__init__(None)

    @property
    def is_loaded(self) -> bool:
        return self._model is not None

    @property
    def module(self) -> Any:
        if not self.is_loaded:
            raise DenkdError(
                "The model has no weights. Train it with `spacy train`, call "
                "`nlp.initialize()`, or source the component from a trained pipeline."
            )
        return self._model

    def hold(self, module: nn.Module) -> None:
        make_forks_safe()
        # This takes a new id, so optimisers drop what they knew about the last module.
        PyTorchShim.__init__(self, module, device=get_torch_default_device())

    def predict(self, inputs: ArgsKwargs) -> Any:
        # Thinc goes back to training mode after each prediction, which would turn
        # dropout on under another thread that is still predicting.
        if self.module.training:
            self.module.eval()
        with torch.no_grad():
            return self.module(*inputs.args, **inputs.kwargs)

    def describe(self) -> dict[str, Any]:
        """What `restore` needs besides the weights."""
        return {}

    def restore(self, description: dict[str, Any], weights: dict[str, Tensor]) -> None:
        raise NotImplementedError

    def to_bytes(self) -> bytes:
        if not self.is_loaded:
            return b""
        weights = safetensors.torch.save(self._model.state_dict())
        return srsly.msgpack_dumps({"description": self.describe(), "weights": weights})

    def from_bytes(self, bytes_data: bytes) -> "LazyShim":
        if bytes_data:
            stored: Any = srsly.msgpack_loads(bytes_data)
            self.restore(stored["description"], safetensors.torch.load(stored.pop("weights")))
        return self
