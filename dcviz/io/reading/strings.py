"""Questions about a long column of text, answered without looking at each cell where one can."""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

# Cells that are tried before a whole column is. Most columns fail a test within them.
FIRST_LOOK = 64
# Hashing a column pays if so many of its first cells have at most half as many different values.
_SAMPLED_CELLS = 4096
_SPACE = ord(" ")
_NO_TEXT = np.array([ord("_")], np.int8)  # stands for the bytes of cells that are all empty


def looks(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, ...]:
    """Return the first cells and then all of them, for a test that may fail early."""
    return (cells[:FIRST_LOOK], cells) if len(cells) > FIRST_LOOK else (cells,)


def all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    """Tell whether every cell that has a value matches."""
    return all(
        pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py()
        for part in looks(cells)
    )


def any_has(cells: pa.ChunkedArray, character: str) -> bool:
    """Tell whether an ASCII character is in some cell."""
    return any(
        (text == ord(character)).any() and pc.any(pc.match_substring(part, character)).as_py()
        for part, _, text in _layouts(cells)
    )


def lengths(cells: pa.ChunkedArray) -> np.ndarray:
    """Return each cell's number of bytes."""
    return np.concatenate([np.diff(offsets) for _, offsets, _ in _layouts(cells)])


def end_bytes(cells: pa.ChunkedArray, *, last: bool = False) -> np.ndarray:
    """Return each cell's first or last byte, signed. An empty cell gets some neighbour's."""
    return np.concatenate(
        [
            text.take(offsets[1:] - 1 if last else offsets[:-1], mode="clip")
            for _, offsets, text in _layouts(cells)
        ]
    )


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Drop the white space around each cell."""
    # As signed bytes, all white space is at most a space: beyond ASCII it is negative.
    is_bare = all(text.min() > _SPACE for *_, text in _layouts(cells)) or all(
        end_bytes(cells, last=last).min() > _SPACE for last in (False, True)
    )
    return cells if is_bare else pc.utf8_trim_whitespace(cells)


def without(cells: pa.ChunkedArray, marks: Collection[str]) -> pa.ChunkedArray:
    """Make the cells that are among the `marks` missing."""
    listed = pa.array(sorted(marks), pa.string())
    if len(cells) <= _SAMPLED_CELLS:
        return blanked(cells, pc.is_in(cells, listed).to_numpy())
    # Hashing is slow, and few cells end as a mark does.
    is_ending = np.zeros(256, bool)
    is_ending[[mark.encode()[-1] for mark in marks if mark]] = True
    absent = is_ending.take(end_bytes(cells, last=True)) | (lengths(cells) == 0)
    absent[absent] = pc.is_in(cells.filter(absent), listed).to_numpy()
    return blanked(cells, absent)


def blanked(cells: pa.ChunkedArray, absent: np.ndarray) -> pa.ChunkedArray:
    """Make some cells missing, without copying the text."""
    if not absent.any():
        return cells
    # A record's field takes over its gaps. `if_else` garbles slices in some releases of Arrow.
    masks = np.split(absent, np.cumsum([len(part) for part in cells.chunks])[:-1])
    records = (
        pa.StructArray.from_arrays([part], ["cell"], mask=pa.array(mask))
        for part, mask in zip(cells.chunks, masks, strict=True)
    )
    return pa.chunked_array([record.flatten()[0] for record in records], cells.type)


def factorized(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, np.ndarray]:
    """Return the different cells in the order in which they first occur, and each row's code."""
    encoded = pc.dictionary_encode(cells).combine_chunks()
    return pa.chunked_array([encoded.dictionary]), encoded.indices.fill_null(-1).to_numpy()


def repeats(cells: pa.ChunkedArray) -> bool:
    """Tell whether it is quicker to read only the different cells of a column."""
    first = cells[:_SAMPLED_CELLS]
    return len(pc.unique(first)) <= len(first) / 2


def _layouts(cells: pa.ChunkedArray) -> Iterator[tuple[pa.Array, np.ndarray, np.ndarray]]:
    """Yield each chunk, where its cells begin and end, and their bytes, `blanked` ones too."""
    for part in filter(len, cells.chunks):
        _, positions, text = part.buffers()
        offsets = np.frombuffer(positions, np.int32, len(part) + 1, 4 * part.offset)
        first, last = int(offsets[0]), int(offsets[-1])
        own = np.frombuffer(text, np.int8, last - first, first) if last > first else _NO_TEXT
        yield part, offsets - first if first else offsets, own
