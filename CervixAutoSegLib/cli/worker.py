"""The process that does the panel's slow work: `python -m CervixAutoSegLib.cli.worker`.

It serves one request at a time, keeps its models loaded between them, and ends when its input does.
"""

import inspect
import os
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import BinaryIO

from CervixAutoSegLib.cli.process import tune_process
from CervixAutoSegLib.cli.protocol import (
    GREETING,
    PIECE_BYTES,
    Done,
    Failed,
    Reader,
    Reply,
    Request,
    Stage,
    decode,
    encode,
)
from CervixAutoSegLib.errors import FORESEEN, explained


def main() -> None:
    tune_process()
    source, sink = _private_pipes()
    sink.write(GREETING)
    sink.flush()

    def send(reply: Reply) -> None:
        sink.writelines(encode(reply))
        sink.flush()

    requests = SimpleQueue[list[memoryview]]()
    threading.Thread(target=_listen, args=(source, requests), daemon=True).start()
    while True:
        send(_serve(requests.get(), send))


def _serve(parts: list[memoryview], send: Callable[[Reply], None]) -> Done | Failed:
    try:
        request: Request = decode(parts)
        options = {}
        if "progress" in inspect.signature(request.task).parameters:
            options["progress"] = lambda name, share_done: send(Stage(name, share_done))
        return Done(request.task(*request.arguments, **options))
    except FORESEEN as error:
        return Failed(explained(error))
    except ModuleNotFoundError as error:
        return Failed(f"The worker's Python lacks the package {error.name}.", traceback.format_exc())
    except Exception as error:
        return Failed(explained(error), traceback.format_exc())


def _private_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Take over standard input and output, so that what a library prints goes to standard error."""
    source, sink = os.fdopen(os.dup(0), "rb", buffering=0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform == "linux":  # With its usual 64 kB, a CT takes a thousand turns of Slicer's event loop.
        import fcntl

        for pipe in (source, sink):
            with suppress(OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIECE_BYTES)
    return source, sink


def _listen(source: BinaryIO, requests: SimpleQueue[list[memoryview]]) -> None:
    """Listening during a task too is what ends the worker at once on Cancel, or when Slicer crashes."""
    reader = Reader()
    try:
        while piece := source.read(PIECE_BYTES):
            for parts in reader.feed(piece):
                requests.put(parts)
    except MemoryError:
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main()
