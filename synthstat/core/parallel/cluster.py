"""Run one function on many items on a Dask cluster.

The function, with the data that it holds, is itself the result of a task. So it travels to each
worker once, and the scheduler can give it out again when a worker dies.
"""

import io
import pickle
import re
import secrets
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from synthstat.core.errors import PlanError, SynthstatError
from synthstat.core.parallel.threads import single_threaded

_DECIDE_THE_OUTPUT = ("synthstat", "numpy", "pandas", "scipy")


class ClusterError(SynthstatError):
    """The cluster cannot be reached, or cannot finish the job."""


def check_cluster(cluster: object) -> object:
    """Nothing is connected to yet."""
    try:
        import distributed
    except ImportError as error:
        raise PlanError(
            '`cluster` needs the extra `dask`. In a clone of synthstat, run: pip install ".[dask]"'
        ) from error
    if isinstance(cluster, distributed.Client) or (isinstance(cluster, str) and cluster.strip()):
        _require_private(cluster if isinstance(cluster, str) else "inproc://")
        return cluster
    raise PlanError(
        "`cluster` must be a `dask.distributed.Client`, or a scheduler's address such as "
        "'tls://scheduler:8786'."
    )


def _require_private(address: str) -> None:
    """The confidential data travel to the cluster, so the way must be encrypted or local."""
    parts = urlsplit(address if "://" in address else f"tcp://{address}")
    is_local = re.fullmatch(r"localhost|127(\.\d+){3}|::1", parts.hostname or "")
    if parts.scheme not in ("tls", "wss", "inproc") and not is_local:
        raise PlanError(
            f"The cluster at {address} is not on this machine, and the confidential data would "
            "travel to it unencrypted. Start it with TLS, and give an address that begins with tls://."
        )


@contextmanager
def spread(
    cluster: object, function: Callable[[Any], Any], shared: Sequence[object] = ()
) -> Iterator["Job"]:
    """However the job ends, the cluster is told to forget it."""
    from distributed import KilledWorker

    parcel = _Parcel(_packed((function, shared)), _versions())
    with ExitStack() as stack:
        client = stack.enter_context(_connected(cluster)) if isinstance(cluster, str) else cluster
        _require_private(client.scheduler.address)  # type: ignore[union-attr]
        job = Job(client, parcel, shared)
        stack.callback(job.forget)
        try:
            yield job
        except KilledWorker:
            raise ClusterError(
                "One part of the job killed each worker that tried it, most likely for want of "
                "memory. Give the workers more, or fewer threads each."
            ) from None
        except CancelledError:
            raise ClusterError(
                "The job was cancelled on the cluster, or its scheduler was lost. Run it again."
            ) from None


def _connected(address: str) -> Any:
    from distributed import Client

    class Connection(Client):  # type: ignore[misc]
        def __del__(self) -> None:
            """Dask would wait a minute to close a client that failed to start."""

    try:
        return Connection(address, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise ClusterError(
            f"Cannot connect to a Dask scheduler at {address!r}. Check the address, that the "
            f"scheduler runs, and the settings for TLS. Dask says: {error}"
        ) from None


class Job:
    def __init__(self, client: Any, parcel: "_Parcel", shared: Sequence[object]) -> None:
        if client.status != "running":
            raise ClusterError("The client given as `cluster` is closed. Connect a new one.")
        self._client, self._shared, self._pending = client, shared, set[Any]()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # its remedy loses data
            self._parcel = self._submit(_deliver, parcel)

    def all(self, items: Sequence[Any], on_done: Callable[[int, int], object]) -> list[Any]:
        from distributed import as_completed

        futures, results = [self._submit(_work, self._parcel, item) for item in items], {}
        on_done(0, len(futures))
        for future in as_completed(futures, loop=self._client.loop):
            results[future.key] = self._collect(future)
            on_done(len(results), len(futures))
        return [results[future.key] for future in futures]

    def in_turn(self, items: Iterable[Any], ahead: int) -> Iterator[Any]:
        futures: deque[Any] = deque()
        for item in items:
            futures.append(self._submit(_work, self._parcel, item))
            if len(futures) >= ahead:
                yield self._collect(futures.popleft())
        while futures:
            yield self._collect(futures.popleft())

    def forget(self) -> None:
        for future in self._pending:
            future.release()

    def _submit(self, function: Callable[..., Any], *arguments: object) -> Any:
        key = f"synthstat{function.__name__}-{secrets.token_hex(16)}"
        self._pending.add(future := self._client.submit(function, *arguments, key=key))
        return future

    def _collect(self, future: Any) -> Any:
        packed = future.result()
        self._pending.remove(future)
        future.release()
        return _unpacked(packed, self._shared)


class _Parcel:
    """Opaque to Dask, which prints a failed task's arguments in its logs."""

    def __init__(self, packed: bytes, versions: dict[str, str]) -> None:
        self._packed, self._versions = packed, versions

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self._packed, self._versions)

    def __sizeof__(self) -> int:
        return 2 * len(self._packed)

    @cached_property
    def content(self) -> Any:
        for name, found in _versions().items():
            if found != self._versions[name]:
                raise ClusterError(
                    f"A worker has {name} {found}, and this machine {self._versions[name]}, so the "
                    "seed would not decide the output. Install the same versions everywhere."
                )
        return _unpacked(self._packed)


class _OneThreadEach:
    """Holds the limit on linear algebra until the last of a worker's tasks has ended."""

    def __init__(self) -> None:
        self._lock, self._tasks, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._tasks:
                self._limit.enter_context(single_threaded("scipy.linalg"))
            self._tasks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._tasks -= 1
            if not self._tasks:
                self._limit.close()


_ONE_THREAD_EACH = _OneThreadEach()


def _deliver(parcel: _Parcel) -> _Parcel:
    return parcel


def _work(parcel: _Parcel, item: object) -> bytes:
    function, shared = parcel.content
    with _ONE_THREAD_EACH:
        return _packed(function(item), shared)


def _versions() -> dict[str, str]:
    return {name: import_module(name).__version__ for name in _DECIDE_THE_OUTPUT}


def _packed(value: object, shared: Sequence[object] = ()) -> bytes:
    """Any of the `shared` objects is stored as its position among them."""
    import cloudpickle

    positions = {id(one): position for position, one in enumerate(shared)}

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, one: object) -> int | None:
            return positions.get(id(one))

    try:
        (Packer if shared else cloudpickle.Pickler)(out := io.BytesIO()).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise PlanError(
            f"A method or its model cannot be sent between machines ({error}). Make it picklable, "
            "or leave `cluster` out."
        ) from None
    return out.getvalue()


def _unpacked(packed: bytes, shared: Sequence[object] = ()) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, position: int) -> object:
            return shared[position]

    return Unpacker(io.BytesIO(packed)).load()
