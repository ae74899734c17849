import errno
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import srsly
import torch
from thinc.api import ArgsKwargs, Model, PyTorchShim, get_torch_default_device, xp2torch
from torch import Tensor, nn

from ..errors import DenkdError
from ..nn.cpu import SharesCores, limit_kernel_caches, make_forks_safe
from ..support.files import replacing


class LazyShim(SharesCores, PyTorchShim):
    """Holds a torch module that does not exist until it is initialised or loaded.

    Weights are stored as safetensors: Thinc's own shim stores a pickle.
    """

    file: Path | None = None  # see `weights_in`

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
        limit_kernel_caches()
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

    @contextmanager
    def use_params(self, params: Mapping[Any, Any]) -> Iterator[None]:
        """Thinc's own looks for other keys than those under which its optimiser keeps averages."""
        weights = dict(self._model.named_parameters()) if self.is_loaded else {}
        chosen = {name: x for name, x in weights.items() if (self.id, name) in params}
        backup = {name: weight.detach().clone() for name, weight in chosen.items()}
        try:
            _copy({x: xp2torch(params[self.id, x], device=self.device) for x in chosen}, chosen)
            yield
        finally:
            _copy(backup, chosen)

    def describe(self) -> dict[str, Any]:
        """What `restore` needs besides the weights."""
        return {}

    def restore(self, description: dict[str, Any], weights: dict[str, Tensor]) -> None:
        raise NotImplementedError

    def to_bytes(self) -> bytes:
        if not self.is_loaded:
            return b""
        stored: dict[str, Any] = {"description": self.describe()}
        weights = {name: _narrowed(x) for name, x in self._model.state_dict().items()}
        if self.file is None:
            stored["weights"] = safetensors.torch.save(weights)
        else:
            # A loaded model may be reading the old file, so that is never written over.
            with replacing(self.file) as temporary:
                temporary.touch()
                usual = temporary.stat().st_mode  # safetensors would keep other users out
                try:
                    safetensors.torch.save_file(weights, temporary)
                except safetensors.SafetensorError as error:  # it wraps that of a full disk
                    cause = re.search(r"os error (\d+)", str(error))
                    code = int(cause[1]) if cause else errno.EIO
                    raise OSError(code, os.strerror(code)) from error
                temporary.chmod(usual)
        return srsly.msgpack_dumps(stored)

    def from_bytes(self, bytes_data: bytes) -> "LazyShim":
        if bytes_data:
            stored: Any = srsly.msgpack_loads(bytes_data)
            if "weights" in stored:  # from `to_bytes` alone, or a component of format 1
                weights = safetensors.torch.load(stored.pop("weights"))
            else:
                weights = safetensors.torch.load_file(str(self.file))
            for name, weight in weights.items():
                # This table is most of an encoder, and only the rows in use are ever read.
                if weight.dtype == torch.float16 and name != "pieces.weight":
                    weights[name] = weight.float()
            self.restore(stored["description"], weights)
        return self


def _narrowed(weight: Tensor) -> Tensor:
    """In 16 bits, if those hold it exactly."""
    if weight.dtype != torch.float32 or weight.ndim != 2:
        return weight
    is_exact = all(torch.equal(rows.half().float(), rows) for rows in weight.split(4096))
    return weight.half() if is_exact else weight


def _copy(values: Mapping[str, Tensor], weights: Mapping[str, Tensor]) -> None:
    with torch.no_grad():
        for name, weight in weights.items():
            weight.copy_(values[name].view_as(weight))


def lazy_shims(model: Model) -> list[LazyShim]:
    return [shim for node in model.walk() for shim in node.shims if isinstance(shim, LazyShim)]


@contextmanager
def weights_in(folder: Path, model: Model) -> Iterator[None]:
    """Meanwhile, torch weights are saved to files of their own, and mapped from them.

    Inside the model's bytes, they would be copied three times on their way.
    """
    shims = lazy_shims(model)
    for i, shim in enumerate(shims):
        shim.file = folder / f"weights-{i}.safetensors"
    try:
        yield
    finally:
        for shim in shims:
            shim.file = None
