"""The process in which R runs. It is started as a script, and imports nothing of ours.

Embedded R ignores interrupts and works in one thread only, so it gets a process that can be killed.
rpy2 must load before NumPy, whose C++ library may be too old for R's.

An R object travels as None or as (type, payload, attributes). The payload is bytes for a logical,
integer or double vector, and otherwise a list. Calls, functions and environments travel as None,
so a model's `$call`, which can hold the data, never leaves R.
"""

import os
import pickle
import shutil
import sys
import threading
import time
from typing import Any

_ATTRIBUTES = ("names", "levels", "class", "dim", "dimnames")
_SETUP = """
options(warn = 0, OutDec = ".", useFancyQuotes = FALSE, device = function(...) pdf(NULL))
invisible(Sys.setlocale("LC_COLLATE", "C"))
function(code, variables) {
  scope <- list2env(variables, globalenv()) # where synthpop's refits look for the data
  said <- character()
  failure <- value <- NULL
  hear <- function(restart) function(condition) {
    said <<- c(said, conditionMessage(condition))
    invokeRestart(restart)
  }
  printed <- utils::capture.output(tryCatch(
    withCallingHandlers(
      value <- eval(parse(text = code, keep.source = FALSE, encoding = "UTF-8"), scope),
      packageStartupMessage = function(condition) invokeRestart("muffleMessage"),
      warning = hear("muffleWarning"),
      message = hear("muffleMessage")
    ),
    error = function(condition) failure <<- conditionMessage(condition)
  ) -> ignored)
  grDevices::graphics.off()
  rm(list = ls(scope, all.names = TRUE), envir = scope)
  list(value, said, printed, failure)
}
"""


def _to_r(r: Any, item: Any) -> Any:
    if item is None:
        return r.NULL
    kind, payload, attributes = item
    if kind == "list":
        vector = r.ListSexpVector([_to_r(r, element) for element in payload])
    elif kind == "character":
        vector = r.StrSexpVector([r.NA_Character if text is None else text for text in payload])
    else:
        holders = {"logical": r.BoolSexpVector, "integer": r.IntSexpVector}
        holder, view = holders.get(kind, r.FloatSexpVector), memoryview(payload)
        numbers = view.cast("i") if kind in holders else view.cast("d")
        vector = holder.from_memoryview(numbers) if payload else holder([])
    for name, value in attributes.items():
        vector = r.baseenv["attr<-"](vector, name, _to_r(r, value))
    return vector


def _from_r(r: Any, vector: Any) -> Any:
    kinds = {"LGLSXP": "logical", "INTSXP": "integer", "REALSXP": "double"}
    kind = (kinds | {"STRSXP": "character", "VECSXP": "list"}).get(vector.typeof.name)
    payload: Any
    if kind is None:
        return None
    if kind == "list":
        payload = [_from_r(r, element) for element in vector]
    elif kind == "character":
        texts = r.baseenv["enc2utf8"](vector)
        payload = [None if text is r.NA_Character else text for text in texts]
    else:
        payload = vector.memoryview().tobytes("A") if len(vector) else b""
    present = [name for name in vector.list_attrs() if name in _ATTRIBUTES]
    return kind, payload, {name: _from_r(r, vector.do_slot(name)) for name in present}


def _leave_with(parent: int) -> None:
    """If the parent is killed, a stalled R must not run on."""
    while os.getppid() == parent:
        time.sleep(0.5)
    _leave()


def _leave() -> None:
    shutil.rmtree(sys.argv[1], ignore_errors=True)  # the folder that was made for this process
    os._exit(0)


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold the data
    threading.Thread(target=_leave_with, args=[os.getppid()], daemon=True).start()

    def reply(message: object) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    try:
        import rpy2.rinterface as r

        r.embedded.set_initoptions(("R", "--quiet", "--no-save", "--no-restore", "--no-init-file"))
        r.initr(interactive=False)
        run = r.evalr(_SETUP)
    except Exception as error:
        reply(f"{type(error).__name__}: {error}")
        return
    reply(None)
    while requests.peek(1):
        reply(_from_r(r, run(*(_to_r(r, part) for part in pickle.load(requests)))))
    _leave()


if __name__ == "__main__":
    main()
