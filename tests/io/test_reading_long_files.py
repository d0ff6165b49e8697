"""The short cuts for long columns, against plain Python and pandas."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dcviz
from dcviz.io.reading import delimited, files, strings
from dcviz.io.reading.cells import MISSING


@pytest.mark.parametrize("n_rows", [9, 6000])
@pytest.mark.parametrize(
    "words", [["", "NA", "0.5", "1 A", "n.a.", "…"], [" a", "b\xa0", "7", "é"], ["a b", "c"], [""]]
)
def test_columns_in_sliced_chunks_agree_with_python(words, n_rows, rng):
    cells = rng.choice(words, n_rows).tolist()
    column = pa.chunked_array([["x.", *cells[:4]], [], [*cells[4:], " "]], pa.string())[1:-1]
    assert strings.trimmed(column).to_pylist() == [cell.strip() for cell in cells]
    assert strings.lengths(column).tolist() == [len(cell.encode()) for cell in cells]
    known = strings.without(column, MISSING)
    assert known.to_pylist() == [None if cell in MISSING else cell for cell in cells]
    assert strings.any_has(known, ".") == ("0.5" in cells)
    distinct, codes = strings.factorized(known)
    assert np.array([*distinct.to_pylist(), None])[codes].tolist() == known.to_pylist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mapped_file_of_many_blocks_reads_as_it_was_written(encoding, rng, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MAPPED_BYTES", 0)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 20_000)
    rows = np.arange(6000)
    is_late_gap = (rows > 5000) & (rows % 7 == 0)
    seconds = pd.Series(rng.integers(0, 10**9, 6000).astype("datetime64[s]")).dt.as_unit("us")
    table = pd.DataFrame(
        {
            "id": [f"C{row}" for row in rows],
            "zip": np.where(rows == 5990, "01067", "10115"),
            "count": rng.integers(0, 9, 6000),
            "amount": pd.Series(rng.normal(size=6000)).mask(is_late_gap),
            "plan": pd.Series(rng.choice(["pay, later", "two\nlines"], 6000)).mask(is_late_gap),
            "town": np.where(rows == 5995, "Töölö", "Espoo"),
            "paid": pd.Series(rows % 3 == 0, dtype="boolean").mask(is_late_gap),
            "seen": seconds.mask(is_late_gap),
            "sent": seconds.dt.tz_localize("UTC"),
        }
    )
    table.to_csv(tmp_path / "long.csv", index=False, encoding=encoding)
    found = dcviz.read_table(tmp_path / "long.csv")
    pd.testing.assert_frame_equal(found.fillna({"plan": ""}), table.fillna({"plan": ""}))
    assert found["plan"].isna().equals(table["plan"].isna())
    assert found.attrs["notes"] == []
    found.loc[0, ["amount", "seen"]] = None  # its memory is its own
