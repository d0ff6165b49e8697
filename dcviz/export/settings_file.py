"""The settings file: how a table was read and analysed, so that another gets the same analysis."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path, PurePath
from typing import Any, Self

import pandas as pd

from dcviz.analysis.plan import METHODS
from dcviz.analysis.result import Result
from dcviz.analysis.roles import COLUMN_ROLES
from dcviz.data.schema.kinds import respelt
from dcviz.export.script import Origin
from dcviz.io.atomic import replacing
from dcviz.io.reading.cells import some_of
from dcviz.io.reading.options import CHOICES, FILE_CHOICES, Options

FILE_NAME = "settings.json"
FORMAT_VERSION = 1

_MARK = "dcviz_settings"
# Room for the long names of as many columns as a table may have.
_MOST_BYTES = 5_000_000
# Unlike the `COLUMN_ROLES`, these are fixed with the table, and not among a result's settings.
_FIXED_ROLES = ("coords", "weights", "groups", "time", "names", "ahead")
_LISTED_ROLES = ("features", "paired", "coords")
# The settings that are no estimator's parameters. Clusters' names are not saved, since other rows
# give other clusters.
_OTHER_SETTINGS = ("algorithm", "n_regions", "positive")


@dataclass(frozen=True)
class SavedSettings:
    """One analysis, apart from its rows.

    Attributes
    ----------
    table
        The name of the table that it was made for, if that had one.
    reading
        The options of `read_table`.
    method, roles, settings
        As `explore` takes them.
    """

    table: str
    reading: dict[str, Any]
    method: str
    roles: dict[str, Any]
    settings: dict[str, Any]

    @classmethod
    def of(cls, result: Result, origin: Origin | None = None) -> Self:
        """Describe how a result was reached."""
        inputs, given = result.inputs, result.settings
        roles = {role: given.get(role) for role in COLUMN_ROLES}
        roles |= {role: getattr(inputs.columns, role) for role in _FIXED_ROLES}
        wanted = {*result.model.get_params(deep=False), *_OTHER_SETTINGS} - set(roles)
        if given.get("borders") == "free":
            wanted |= {"borders", "size"}
        return cls(
            table="" if origin is None else PurePath(origin.name).name,
            reading={} if origin is None else origin.options,
            method=next(name for name, method in METHODS.items() if method is inputs.method),
            roles={role: names for role, names in roles.items() if names not in (None, (), [])},
            settings={name: value for name, value in given.items() if name in wanted},
        )

    def write(self, path: str | os.PathLike) -> None:
        """Write the file, as JSON."""
        content = {_MARK: FORMAT_VERSION} | vars(self)
        text = json.dumps(content, indent=2, ensure_ascii=False, default=_as_plain)
        with replacing(path) as draft:
            draft.write_text(text + "\n", "utf-8")

    @classmethod
    def read(cls, path: str | os.PathLike) -> Self:
        """Read a settings file, or the one in an exported zip."""
        path = Path(path).expanduser()
        return cls.parse(path, path.name)

    @classmethod
    def parse(cls, source: bytes | Path, name: str) -> Self:
        """Do `read` for a file's content or path. Errors call it `name`."""
        try:
            content = json.loads(_text_in(source))
        except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
            raise ValueError(f"{name} is damaged, or is no settings file ({error}).") from None
        except ValueError as error:
            raise ValueError(f"Cannot read the settings in {name}. {error}") from None
        if not (isinstance(content, dict) and isinstance(content.get(_MARK), int)):
            raise ValueError(f"{name} is not a settings file of dcviz.")
        if content[_MARK] > FORMAT_VERSION:
            raise ValueError(f"{name} was written by a newer dcviz. Upgrade to open it.")
        try:
            return cls._checked(content)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The settings in {name} are damaged: {error}") from None

    @classmethod
    def _checked(cls, content: dict[str, Any]) -> Self:
        parts = {part.name: content.get(part.name) for part in fields(cls)}
        for name, value in parts.items():
            if not isinstance(value, str if name in ("table", "method") else dict):
                raise ValueError(f"{name!r} is missing, or is of the wrong kind.")
        saved = cls(**parts)  # type: ignore[arg-type]
        if saved.method not in METHODS:
            raise ValueError(f"there is no method {saved.method!r}.")
        for option, value in saved.reading.items():
            _require_reading(option, value)
        Options(**saved.reading)
        for role, names in saved.roles.items():
            _require_role(role, names)
        for name, value in saved.settings.items():
            saved.settings[name] = tuple(value) if isinstance(value, list) else value
        return saved

    def missing_columns(self, table: pd.DataFrame) -> list[str]:
        """List the columns with a role that a table lacks, in any letter case."""
        given = *self.roles.values(), self.settings.get("size") or ()
        named = (names for names in given if not isinstance(names, int))
        listed = ([names] if isinstance(names, str) else names for names in named)
        wanted = dict.fromkeys(column for names in listed for column in names)
        absent = [column for column in wanted if column not in table.columns]
        if (event := self.roles.get("event")) in absent and "=" in event:  # as in "status=Dead"
            absent[absent.index(event)] = event.rpartition("=")[0]
        respellings = respelt(absent, table.columns)
        return [column for column in absent if column not in respellings]

    def require_columns(self, table: pd.DataFrame, name: str) -> None:
        """Refuse a table, which errors call `name`, that has `missing_columns`."""
        if missing := self.missing_columns(table):
            noun = "column" if len(missing) == 1 else "columns"
            raise ValueError(f"{name} lacks the {noun} {some_of(missing)}, which the settings use.")

    def options(self) -> dict[str, Any]:
        """Return the options with which a workbench opens a table."""
        roles = dict.fromkeys(("groups", "time", "names"), "") | self.roles  # none is suggested
        return self.settings | roles | {"method": self.method, "on_map": "coords" in roles}


def holds_settings(source: bytes | Path, name: str) -> bool:
    """Tell a settings file, even a damaged one, or a zip that has one, from a table."""
    suffix = PurePath(name).suffix.lower()
    if suffix not in (".json", ".zip"):
        return False
    try:
        text = _text_in(source)
    except (OSError, ValueError):
        return False
    return _MARK.encode() in text or (suffix == ".json" and "settings" in name.lower())


def _text_in(source: bytes | Path) -> bytes:
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
        text = stream.read(_MOST_BYTES + 1)
        if text.startswith(b"PK"):
            try:
                with zipfile.ZipFile(stream) as archive, archive.open(FILE_NAME) as member:
                    text = member.read(_MOST_BYTES + 1)
            except KeyError:
                raise ValueError(f"It holds no {FILE_NAME}.") from None
            except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
                raise ValueError(f"It is damaged ({error}).") from None
    if len(text) > _MOST_BYTES:
        raise ValueError(f"It is larger than the limit of {_MOST_BYTES / 1e6:g} MB.")
    return text


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _require_reading(option: str, value: Any) -> None:
    if option not in CHOICES:
        raise ValueError(f"there is no reading option {option!r}.")
    if option in FILE_CHOICES:
        is_right = isinstance(value, str | int)
    else:
        is_right = isinstance(value, str) or _are_names(value) or option == "leave_out"
    if not is_right:
        raise ValueError(f"{option!r} cannot be {value!r}.")


def _require_role(role: str, names: Any) -> None:
    if role not in (*COLUMN_ROLES, *_FIXED_ROLES):
        raise ValueError(f"there is no role {role!r}.")
    if role == "ahead":
        if not isinstance(names, int):
            raise ValueError("'ahead' must be a whole number.")
        return
    is_list = _are_names(names)
    if role in _LISTED_ROLES:
        if not is_list:
            raise ValueError(f"{role!r} must be a list of column names.")
        return
    is_special = (role == "target" and is_list) or (role == "groups" and names is False)
    if not (isinstance(names, str) or is_special):
        raise ValueError(f"{role!r} must be a column's name.")


def _as_plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise ValueError(f"A settings file cannot hold a {type(value).__name__}.")
    return value.tolist()
