"""What the panel and its worker say to each other over the worker's standard input and output.

The worker first writes a greeting line. After it, each message is its arrays' memory and then its pickle,
each after its length. The pipes are private to the two processes, which run the same source, and no image
ever touches the disk.
"""

import io
import pickle
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

GREETING = b"cervixautoseg worker\n"  # A launcher or a start-up script may print something before it.
PIECE_BYTES = 2**20  # A scan is never copied whole, which would stall the window.
_HEAD = struct.Struct("<Q?")  # a part's length, and whether it ends the message


@dataclass(frozen=True)
class Request:
    """Call `task(*arguments)`. The replies are any number of `Stage`, then one `Done` or `Failed`."""

    task: Callable[..., Any]
    arguments: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Stage:
    name: str
    share_done: float


@dataclass(frozen=True)
class Done:
    result: Any


@dataclass(frozen=True)
class Failed:
    message: str
    details: str = ""  # a traceback or the worker's last output, where the input is not to blame


Reply = Stage | Done | Failed


def encode(message: Request | Reply) -> Iterator[bytes]:
    """The pieces to send. It pickles at once, but reads the arrays only as it goes."""
    arrays: list[pickle.PickleBuffer] = []
    _Pickler(stream := io.BytesIO(), protocol=5, buffer_callback=arrays.append).dump(message)
    return _pieces([*(each.raw() for each in arrays), stream.getbuffer()])


def _pieces(parts: Sequence[memoryview]) -> Iterator[bytes]:
    for part in parts:
        yield _HEAD.pack(len(part), part is parts[-1])
        yield from (bytes(part[first : first + PIECE_BYTES]) for first in range(0, len(part), PIECE_BYTES))


def decode(parts: Sequence[memoryview]) -> Any:
    return pickle.loads(parts[-1], buffers=parts[:-1])


class Reader:
    """Turns pieces of any size into messages' parts."""

    def __init__(self) -> None:
        self._parts: list[memoryview] = []
        self._head = self._unfilled = memoryview(bytearray(_HEAD.size))
        self._is_in_part = False

    def feed(self, piece: bytes) -> Iterator[list[memoryview]]:
        rest = memoryview(piece)
        while rest or not self._unfilled:
            count = min(len(rest), len(self._unfilled))
            self._unfilled[:count] = rest[:count]
            self._unfilled, rest = self._unfilled[count:], rest[count:]
            if self._unfilled:
                return
            length, is_last = _HEAD.unpack(self._head)
            self._is_in_part = not self._is_in_part
            self._unfilled = np.empty(length, np.uint8).data if self._is_in_part else self._head
            if self._is_in_part:
                self._parts.append(self._unfilled)
            elif is_last:
                parts, self._parts = self._parts, []
                yield parts


class ReplyReader:
    """Turns the worker's output into replies."""

    def __init__(self) -> None:
        self._reader = Reader()
        self._before_greeting: bytes | None = b""

    def feed(self, piece: bytes) -> list[Reply]:
        if self._before_greeting is not None:
            chatter, greeting, piece = (self._before_greeting + piece).partition(GREETING)
            self._before_greeting = None if greeting else chatter
        return [*map(decode, self._reader.feed(piece))]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Python 3.13 pickles paths under a module that Slicer's Python 3.12 does not have."""
        return (_path, (str(value),)) if isinstance(value, Path) else NotImplemented


def _path(text: str) -> Path:
    return Path(text)
