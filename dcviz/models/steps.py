"""The steps that `iter_fit` yields."""

import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import xarray as xr
from tqdm import tqdm

from dcviz.core.kernel.blocks import single_blas_thread

Outcome = TypeVar("Outcome")

_QUIET_SECONDS = 2


@dataclass(frozen=True)
class Step:
    """A snapshot of a fit under way. It costs nothing until `result` is read.

    Attributes
    ----------
    stage
        What the search is doing, in words.
    progress
        From 0 to 1, which only the last step reaches.
    changed
        False if the partition is that of the step before.
    """

    stage: str
    progress: float
    build: Callable[[], xr.Dataset] = field(repr=False)
    changed: bool = True

    @property
    def result(self) -> xr.Dataset:
        """The `result_` that the model would have if the fit stopped here."""
        return self.build()

    @property
    def done(self) -> bool:
        """Whether this is the last step."""
        return self.progress == 1


def lazily(build: Callable[..., xr.Dataset], *arguments: Any) -> Callable[[], xr.Dataset]:
    """Return a function that builds the Dataset on its first call and keeps it."""
    return cache(lambda: build(*arguments))


def relay(
    work: Generator[float, None, Outcome],
    stage: str,
    build: Callable[[], xr.Dataset],
    start: float = 0,
    end: float = 0.99,
) -> Generator[Step, None, Outcome]:
    """Turn the progress of some side `work` into steps that all have one result."""
    first = True
    while True:
        try:
            share = next(work)
        except StopIteration as stop:
            return stop.value
        yield Step(stage, start + (end - start) * share, build, changed=first)
        first = False


@contextmanager
def progress_bar(shown: bool = True, **patience: float) -> Iterator[Callable[[str, float], None]]:
    """Yield a function of the stage and the share done, which after two seconds draws a bar."""
    layout = "{desc:26}{percentage:3.0f}%|{bar}| {elapsed}"
    if not shown:
        yield lambda stage, share: None
        return
    options = {"delay": _QUIET_SECONDS} | patience
    # A notebook paints the error stream red, even once the bar is gone.
    stream = sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr
    with tqdm(total=1, leave=False, file=stream, bar_format=layout, **options) as bar:

        def report(stage: str, share: float) -> None:
            if bar.disable:  # as by TQDM_DISABLE
                return
            bar.set_description_str(stage, refresh=options["delay"] == 0 and stage != bar.desc)
            bar.update(max(share - bar.n, 0))

        yield report


def finish(work: Generator[Any, None, Outcome], stage: str = "", shown: bool = False) -> Outcome:
    """Run a generator to its end, and return what it returns. What it yields may be `shown`."""
    with single_blas_thread(), progress_bar(shown) as report:
        while True:
            try:
                report(stage, next(work))
            except StopIteration as stop:
                return stop.value
