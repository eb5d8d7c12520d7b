"""The process that does the panel's slow work: `python -m CervixAutoSegLib.cli.worker`.

It serves one request at a time, keeps its models loaded between them, and ends when its input does.
"""

import inspect
import os
import pickle
import threading
import traceback
from collections.abc import Callable
from queue import SimpleQueue
from typing import BinaryIO

from CervixAutoSegLib.cli.protocol import GREETING, LENGTH, Done, Failed, Reply, Request, Stage, encode
from CervixAutoSegLib.errors import FORESEEN, explained


def main() -> None:
    source, sink = _private_pipes()
    sink.write(GREETING)
    sink.flush()

    def send(reply: Reply) -> None:
        sink.write(encode(reply))
        sink.flush()

    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(source, requests), daemon=True).start()
    while True:
        send(_serve(requests.get(), send))


def _serve(pickled: bytes, send: Callable[[Reply], None]) -> Done | Failed:
    try:
        request: Request = pickle.loads(pickled)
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
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return source, sink


def _listen(source: BinaryIO, requests: SimpleQueue[bytes]) -> None:
    """Listening during a task too is what ends the worker at once on Cancel, or when Slicer crashes."""
    while len(header := source.read(LENGTH.size)) == LENGTH.size:
        requests.put(source.read(*LENGTH.unpack(header)))
    os._exit(0)


if __name__ == "__main__":
    main()
