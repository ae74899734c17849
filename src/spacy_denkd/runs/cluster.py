"""Work on a Ray cluster. Ray does the scheduling, and redoes what a lost worker was doing."""

import logging
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ..errors import DenkdError
from ..models.devices import use_device
from ..support.batching import Mapper

_CONNECT_SECONDS = 5
_RETRIES = 3


@dataclass(frozen=True)
class Cluster:
    ray: Any
    resources: dict[str, int]  # for each worker

    def mapper(self, model: str) -> Mapper:
        """Ray Data, with the pipeline loaded once in each worker."""
        import pyarrow

        ray, pickle = self.ray, self.ray.cloudpickle
        model = str(Path(model).resolve()) if Path(model).exists() else model
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        context.raise_original_map_exception = True
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        most = int(ray.cluster_resources()["CPU"] // self.resources["num_cpus"])

        def apply(function: Callable, items: Iterable[Any]) -> Iterator[Any]:
            # The input waits in Ray's object store, which spills to disk.
            blocks = [ray.put(pyarrow.table({"item": [pickle.dumps(x)]})) for x in items]
            if not blocks:
                return
            results = ray.data.from_arrow_refs(blocks).map_batches(
                _Worker,
                fn_constructor_args=(model, function, self.resources["num_gpus"] - 1),
                compute=ray.data.ActorPoolStrategy(min_size=1, max_size=min(most, len(blocks))),
                batch_size=None,
                batch_format="pyarrow",
                # By default, it tries a batch that kills its worker without end.
                max_restarts=_RETRIES,
                max_task_retries=_RETRIES,
                **self.resources,
            )
            try:
                for row in results.iter_rows():
                    if isinstance(result := pickle.loads(row["item"]), DenkdError):
                        raise result
                    yield result
            except ray.exceptions.RayError as error:
                raise DenkdError(
                    f"Ray's workers keep failing ({type(error).__name__}). If they run out of "
                    "memory, raise --ray-cpus, so that a node has fewer. Then run it again."
                ) from error

        return apply


@contextmanager
def connect(address: str, cpus: int, gpu_id: int) -> Iterator[Cluster]:
    """Join a cluster, or start one on this machine if the address is `local`."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
        import ray.data
    except ImportError as error:
        raise DenkdError(
            "--ray needs Ray. Install it with: pip install 'spacy-denkd[ray]'"
        ) from error
    if address not in ("local", "auto"):
        _check_address(address)
    settings = {"include_dashboard": False} if address == "local" else {}
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **settings)
    except (ConnectionError, RuntimeError) as error:
        raise DenkdError(f"Cannot join Ray at {address}: {' '.join(str(error).split())}") from error
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if gpu_id >= 0:
            nodes = [node for node in nodes if node.get("GPU")]
        largest = int(max((node.get("CPU", 0) for node in nodes), default=0))
        if not largest:
            kind = "GPU" if gpu_id >= 0 else "CPU"
            raise DenkdError(f"Ray at {address} has no node with a {kind}. Start one.")
        yield Cluster(ray, {"num_cpus": min(cpus, largest), "num_gpus": int(gpu_id >= 0)})
    finally:
        ray.shutdown()


def _check_address(address: str) -> None:
    """Ask once, briefly: Ray retries for minutes before it gives up."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise DenkdError(f'--ray is "{address}", but must be HOST:PORT, auto or local.')
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise DenkdError(
            f"Nothing answers at {address}. Start Ray there with `ray start --head`."
        ) from error


class _Worker:
    def __init__(self, model: str, function: Callable, gpu_id: int) -> None:
        self.function, self.gpu_id = function, gpu_id
        self.nlp: Language | DenkdError
        use_device(gpu_id)
        try:
            self.nlp = spacy.load(model)
        except OSError:
            self.nlp = DenkdError(
                f"A Ray worker cannot open {model}. Put it at the same path on every node."
            )

    def __call__(self, block: Any) -> dict[str, Any]:
        import pyarrow
        from ray import cloudpickle

        use_device(self.gpu_id)  # Ray Data calls this in another thread
        items = map(cloudpickle.loads, block["item"].to_pylist())
        return pyarrow.table({"item": [cloudpickle.dumps(self._result(x)) for x in items]})

    def _result(self, item: Any) -> Any:
        """A user's fault travels as a value. Raised, it would come with Ray's traceback."""
        try:
            return self.nlp if isinstance(self.nlp, DenkdError) else self.function(self.nlp, item)
        except DenkdError as error:
            return error
