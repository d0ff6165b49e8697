"""Missing-value codes: numbers such as 99 and -999 that stand for "no answer"."""

from collections.abc import Mapping, Sequence
from typing import Literal

Missing = Literal["auto"] | Sequence[float] | Mapping[str, Sequence[float]] | None
