"""How long training goes on, and how fast it learns meanwhile."""

from dataclasses import dataclass
from math import inf

_WARM_UP_STEPS = 100
_WARM_UP_SHARE = 0.1  # at most
_DECAY_SHARE = 0.6  # the learning rate falls to zero over this last share of the run


@dataclass(frozen=True)
class Effort:
    """Training ends at whichever limit comes first, and the learning rate is fitted to it."""

    minutes: float = inf
    steps: float = inf
    learning_rate: float = 3e-3
    kernel_rate: float = 0.0  # how far Muon turns a kernel in a step, in radians; 0 leaves all to Adam
    checkpoint_seconds: float = 60
    plain: bool = False  # as in both papers: Adam at a constant rate on the Dice loss, in float32

    def share_done(self, step: int, seconds: float) -> float:
        return max(seconds / 60 / self.minutes, step / self.steps)

    def pace(self, step: int, done: float) -> float:
        """The share of the full learning rates."""
        if self.plain:
            return 1
        warmth = max((step + 1) / min(_WARM_UP_STEPS, _WARM_UP_SHARE * self.steps), done / _WARM_UP_SHARE)
        return min(warmth, (1 - done) / _DECAY_SHARE, 1)
