"""Writing a file so that a failure leaves the old one whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def destination(path: str | os.PathLike) -> Path:
    """Return the file that `path` stands for, after checking that one can be put there."""
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder {str(path.parent)!r} does not exist.")
    if path.is_dir():
        raise IsADirectoryError(f"{str(path)!r} is a folder, which is never written over.")
    if path.exists() and not path.is_file():
        raise ValueError(f"{str(path)!r} is not an ordinary file.")
    return path.resolve()


@contextmanager
def replacing(path: str | os.PathLike) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` once the block has ended well."""
    path = destination(path)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        with draft.open("r+b") as stream:  # some file systems report a full disk only here
            os.fsync(stream.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
