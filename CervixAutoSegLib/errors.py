"""The errors whose messages are written for the user."""


class InputError(Exception):
    """The input cannot be used. The message is one sentence that names the cause."""


class ManyScansError(InputError):
    """One scan was asked for, and the folder holds those of several patients, or image files."""


FORESEEN = InputError, OSError, MemoryError  # Any other is a fault of this program's.


def explained(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this scan; close other programs, or crop it to the pelvis."
    if isinstance(error, FORESEEN):
        return str(error)
    return f"CervixAutoSeg failed with {type(error).__name__}: {error}"
