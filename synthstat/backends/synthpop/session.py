"""Start, use and stop the one worker process in which R runs."""

import atexit
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from synthstat.backends.synthpop.installation import StartFailure, worker_environment
from synthstat.backends.synthpop.objects import RObject, character, named_list, to_python
from synthstat.core.errors import RError
from synthstat.core.notes import Note

OPENING = 'library(synthpop)\nRNGkind("Mersenne-Twister", "Inversion", "Rejection")'
_STARTING_SECONDS = 120


class Reply(NamedTuple):
    value: Any
    warnings: list[str]  # and messages
    printed: list[str]


def as_notes(remarks: Iterable[str]) -> list[Note]:
    return [Note(None, "r_says", f"R says: {' '.join(text.split())}") for text in remarks]


class _Worker:
    def __init__(self) -> None:
        self.owner = os.getpid()
        environment = worker_environment()
        self._folder = tempfile.mkdtemp(prefix="synthstat-r-")
        self.process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self._folder,
            env=environment | {"TMPDIR": self._folder},
            start_new_session=True,  # Ctrl-C comes to us alone, and we stop the worker
        )

    def exchange(self, request: object, timeout: float | None) -> Any:
        """Send a request, unless it is None, and wait for the reply without blocking Ctrl-C."""
        reply: Future[Any] = Future()

        def talk() -> None:
            assert self.process.stdin and self.process.stdout
            try:
                if request is not None:
                    pickle.dump(request, self.process.stdin, pickle.HIGHEST_PROTOCOL)
                    self.process.stdin.flush()
                reply.set_result(pickle.load(self.process.stdout))
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                reply.set_exception(EOFError())

        threading.Thread(target=talk, daemon=True).start()
        return reply.result(timeout)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with suppress(OSError):
                pipe.close()
        shutil.rmtree(self._folder, ignore_errors=True)


class Session:
    """Calls take turns. R's workspace is emptied after each, so no data outlives its call."""

    def __init__(self) -> None:
        self._worker: _Worker | None = None
        self._turn = threading.Lock()

    def run(
        self,
        code: str,
        variables: Mapping[str, RObject] | None = None,
        timeout: float | None = None,
    ) -> Reply:
        """Evaluate R code that refers to `variables` by name, so that no call can embed them."""
        with self._turn:
            try:
                request = character([code]), named_list(variables or {})
                value, warnings, printed, failure = to_python(
                    self._ready().exchange(request, timeout)
                )
            except BaseException as error:
                self.close()
                if isinstance(error, TimeoutError):
                    raise RError(
                        f"R was stopped at the `timeout` of {timeout:g} seconds. Allow more time, "
                        "merge the levels of large categories, or use the native backend."
                    ) from None
                if isinstance(error, EOFError):
                    raise RError(
                        "R crashed or was killed, perhaps for lack of memory. The next call starts "
                        "it afresh; `synthstat doctor` checks the installation."
                    ) from None
                raise
        if failure is not None:
            raise RError(f"R reports: {' '.join(failure[0].split())}")
        return Reply(value, list(warnings), list(printed))

    def _ready(self) -> _Worker:
        worker = self._worker
        if worker and worker.owner == os.getpid() and worker.process.poll() is None:
            return worker
        self.close()
        self._worker = worker = _Worker()
        try:
            failure = worker.exchange(None, _STARTING_SECONDS)
        except (EOFError, TimeoutError):
            failure = "it crashed or hung while starting"
        if failure:
            raise StartFailure(failure)
        return worker

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker and worker.owner == os.getpid():  # a forked child leaves its parent's alone
            worker.stop()


SESSION = Session()
atexit.register(SESSION.close)
