"""What settles an ambiguous file, and the limits on any file."""

from dataclasses import dataclass, field
from numbers import Integral

from dcviz.data.fields.grid import Grid
from dcviz.io.reading.exclusions import Exclusion

MOST_BYTES = 1_000_000_000
MOST_COLUMNS = 5000
BYTES_PER_NUMBER = 8
# The options that a user can choose: those for a file as a whole, and those that name columns.
FILE_CHOICES = (
    "sheet",
    "header",
    "separator",
    "encoding",
    "decimal",
    "day_first",
    "transpose",
    "fields",
)
READ_AS = {"text": "as_text", "numbers": "as_numbers", "dates": "as_dates"}
CHOICES = (*FILE_CHOICES, *READ_AS.values(), "leave_out")


class AmbiguousFileError(ValueError):
    """The file can be read in two ways. `option` is the parameter that chooses between them."""

    def __init__(self, cause: str, option: str, choices: dict[str, object]) -> None:
        ways = " or ".join(f"{option}={value!r} for {way}" for way, value in choices.items())
        super().__init__(f"{cause} Pass {ways}.")
        self.cause, self.option, self.choices = cause, option, choices


@dataclass(frozen=True)
class Options:
    """The parameters of `read_table`, where they are described.

    From its `model` come the `categories`, the fields' `grids`, and the `usual` conventions of the
    training file.
    """

    sheet: str | int | None = None
    header: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    as_text: tuple[str, ...] = ()
    as_numbers: tuple[str, ...] = ()
    as_dates: tuple[str, ...] = ()
    leave_out: tuple[tuple[str, ...], ...] = ()
    max_bytes: int = MOST_BYTES
    categories: tuple[str, ...] = ()
    usual: dict[str, object] = field(default_factory=dict)
    transpose: bool = False
    fields: bool | str = False
    grids: dict[str, Grid] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and not (
            len(self.separator) == 1 and self.separator.isascii()
        ):
            raise ValueError(f"separator must be one character, not {self.separator!r}.")
        if self.header is not None and not (isinstance(self.header, Integral) and self.header >= 0):
            raise ValueError("header must be a row's number, counted from 1, or 0 for none.")
        for parts in self.leave_out:
            Exclusion.of(parts)

    def require_room(self, n_bytes: int = 0, n_columns: int = 0) -> None:
        """Refuse a table that is past a limit."""
        if n_bytes > self.max_bytes:
            raise ValueError(
                f"It unpacks to more than the limit of {self.max_bytes / 1e6:,g} MB. "
                "Save fewer rows or columns."
            )
        if n_columns > MOST_COLUMNS:
            raise ValueError(f"It has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
