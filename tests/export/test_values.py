"""Whatever is read comes out of every export with its values unchanged.

The files are read back by other libraries than dcviz, and compared with the values that went in.
"""

import ast
import csv
import datetime as dt
import gzip
import io
import json
import zipfile
from decimal import Decimal

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyogrio
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet as pq
from typer.testing import CliRunner

import dcviz
from dcviz.cli import app
from dcviz.io import writing

N_ROWS = 60
QUICK = "--clusters 2 --set vq_weight=1"
FAR = dt.datetime(9999, 12, 31)
WORDS = st.text('aZ09 ,;"\n\tä漢<>/r', min_size=1, max_size=8)
INTEGERS = st.integers(-(2**63), 2**63 - 1)
FLOATS = st.floats(allow_nan=False)
# For each type: a strategy for its values, and the values that are most easily spoilt.
KINDS = {
    "int64": (pa.int64(), INTEGERS, [2**60 + 1, -3]),
    "card": (pa.int64(), st.integers(10**15, 9 * 10**15), [4111111111111111, 4111111111111113]),
    "int8": (pa.int8(), st.integers(-128, 127), [1, 2]),
    "uint64": (pa.uint64(), st.integers(0, 2**64 - 1), [2**64 - 1, 0]),
    "float": (pa.float64(), FLOATS, [0.1 + 0.2, 1e-300]),
    "float32": (pa.float32(), st.floats(allow_nan=False, width=32), [0.5, 1.25]),
    "flag": (pa.bool_(), st.booleans(), [True, False]),
    "text": (pa.string(), WORDS, ["<r>a</r>", "007", 'a,"b"\nä']),
    "category": (pa.dictionary(pa.int32(), pa.string()), WORDS, ["x", "y"]),
    "money": (pa.decimal128(9, 2), st.decimals(-999, 999, places=2), [Decimal("0.10")]),
    "decimal": (
        pa.decimal128(38, 10),
        st.decimals(-(10**17), 10**17, places=10),
        [Decimal("12345678901234567.0123456789"), Decimal("1e-10")],
    ),
    "date": (pa.date32(), st.dates(), [FAR.date(), dt.date(2024, 2, 29)]),
    "stamp": (pa.timestamp("us"), st.datetimes(), [FAR, dt.datetime(2020, 1, 2, 3, 4, 5)]),
    "fine": (pa.timestamp("us"), st.datetimes(), [dt.datetime.max, dt.datetime.min]),
    "zoned": (
        pa.timestamp("ms", "Europe/Helsinki"),
        st.integers(0, 2 * 10**12),
        [1_700_000_000_123, 1_690_000_000_000],
    ),
    "duration": (pa.duration("us"), st.integers(-(10**15), 10**15), [-1, 90_000_000_000]),
    "time": (pa.time64("us"), st.times(), [dt.time(0), dt.time(13, 14, 15)]),
    "bytes": (pa.binary(), st.binary(min_size=1, max_size=4), [b"\xff\0", b"a"]),
    "vector": (pa.list_(pa.float64()), st.lists(FLOATS, max_size=3), [[0.7] + [0.1] * 1100, []]),
    "ids": (pa.list_(pa.int64()), st.lists(st.none() | INTEGERS, max_size=3), [[2**60 + 1, None]]),
    "record": (
        pa.struct({"n": pa.int64(), "s": pa.string()}),
        st.fixed_dictionaries({"n": st.none() | INTEGERS, "s": WORDS}),
        [{"n": 2**60 + 1, "s": "a"}, {"n": None, "s": "b"}],
    ),
    "map": (
        pa.map_(pa.string(), pa.int64()),
        st.dictionaries(WORDS, INTEGERS, max_size=2),
        [{"a": 1}, {"b": 2**60 + 1}],
    ),
    "nothing": (pa.null(), st.none(), []),
}
FLAT = [".csv", ".tsv.gz", ".xlsx", ".parquet"]
ALL = [*FLAT, ".geojson", ".gpkg"]


def cells_of(path):
    """Read a file's cells by name, as plainly as its format allows."""
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    if path.suffix == ".gpkg":
        return pyogrio.read_arrow(path, datetime_as_string=True)[1].to_pydict()
    if path.suffix == ".geojson":
        features = json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)["features"]
        records = [feature["properties"] for feature in features]
        return {name: [record[name] for record in records] for name in records[0]}
    if path.suffix == ".xlsx":
        rows = list(openpyxl.load_workbook(path).active.values)
        numbers = [cell for row in rows for cell in row if type(cell) is int]
        assert max(map(abs, numbers), default=0) < 10**15  # Excel would round more digits
    else:
        data = path.read_bytes()
        if path.suffix == ".zip":
            data = zipfile.ZipFile(path).read("rows.csv")
        text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode("utf-8-sig")
        separator = "\t" if ".tsv" in path.name else ","
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        rows = [[cell or None for cell in row] for row in rows]
    return {name: cells for name, *cells in zip(*rows, strict=True)}


def parsed(cell, kind):
    """Return a cell as a value of this Arrow type."""
    is_text = isinstance(cell, str)
    if cell is None:
        return None
    if pa.types.is_nested(kind):
        value = json.loads(cell) if is_text else cell
        if pa.types.is_list(kind):
            return [parsed(item, kind.value_type) for item in value]
        return [tuple(pair) for pair in value] if pa.types.is_map(kind) else value
    if pa.types.is_integer(kind):
        assert not isinstance(cell, float)
        return int(cell)
    if pa.types.is_floating(kind):
        return float(kind.to_pandas_dtype()(cell))
    if pa.types.is_decimal(kind):
        return Decimal(str(cell))
    if pa.types.is_duration(kind):
        return pd.Timedelta(cell)
    if pa.types.is_date(kind):
        return pd.Timestamp(cell).date()
    if pa.types.is_timestamp(kind):
        return pd.Timestamp(cell)
    readers = {
        pa.time64("us"): dt.time.fromisoformat,
        pa.bool_(): json.loads,
        pa.binary(): ast.literal_eval,
    }
    return readers.get(kind, str)(cell) if is_text else cell


def assert_unchanged(path, table):
    found = cells_of(path)
    for name, cells in zip(table.column_names, table.columns, strict=True):
        assert [parsed(cell, cells.type) for cell in found[name]] == cells.to_pylist(), name


def with_points(frame):
    return geopandas.GeoDataFrame(frame, geometry=shapely.points(frame["x"].tolist(), 0), crs=4326)


@pytest.fixture(scope="module")
def awkward():
    """Every type, with gaps: only gaps in the first third of the rows, and none in the last."""
    x = np.random.default_rng(0).uniform(size=N_ROWS)
    columns = {"x": x, "y": np.where(x > 0.5, "yes", "no")}
    for name, (kind, _, values) in KINDS.items():
        some, full = ([*values, None] * 20)[:20], ((values or [None]) * 20)[:20]
        columns[name] = pa.array([None] * 20 + some + full, kind)
    return pa.table(columns)


def run(line):
    result = CliRunner().invoke(app, line.split())
    assert result.exit_code == 0, (result.output, result.exception)


@settings(max_examples=12)
@given(data=st.data(), arrow_backed=st.booleans())
def test_any_values_that_are_read_are_written(tmp_path_factory, data, arrow_backed):
    folder = tmp_path_factory.mktemp("values")
    columns = {
        name: pa.array(data.draw(st.lists(values | st.none(), min_size=3, max_size=3)), kind)
        for name, (kind, values, _) in KINDS.items()
    }
    table = pa.table(columns | {"x": [1.0, 2.0, 3.0]})
    pq.write_table(table, folder / "in.parquet")
    frame = dcviz.read_table(folder / "in.parquet")
    if arrow_backed:
        frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    for suffix in ALL:
        writing.write(with_points(frame), folder / f"out{suffix}")
        assert_unchanged(folder / f"out{suffix}", table)


def test_the_commands_keep_every_value(awkward, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = awkward.to_pandas(types_mapper=pd.ArrowDtype)
    writing.write(frame, "flat.parquet")
    writing.write(with_points(frame), "shapes.parquet")
    run(f"fit flat.parquet --target y --features x {QUICK} --model m.nc --output a.xlsx")
    assert_unchanged(tmp_path / "a.xlsx", awkward)
    for suffix in ALL:
        run(f"predict m.nc {'flat' if suffix in FLAT else 'shapes'}.parquet --output b{suffix}")
        assert_unchanged(tmp_path / f"b{suffix}", awkward)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_stream_keeps_every_value_and_its_partitions(awkward, tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    folders = ["month=01/year=7", "month=a%2Fb/year=8", "month=b/year=__HIVE_DEFAULT_PARTITION__"]
    for number, name in enumerate(folders):
        (tmp_path / "in" / name).mkdir(parents=True)
        pq.write_table(awkward.slice(20 * number, 20), f"in/{name}/0.parquet")
    (tmp_path / "in" / "_SUCCESS").touch()
    table = awkward.append_column("month", [np.repeat(["01", "a/b", "b"], 20)])
    table = table.append_column("year", [[7] * 20 + [8] * 20 + [None] * 20])
    run(f"fit in --target y {QUICK} --model m.nc --output a{suffix}")
    run(f"predict m.nc in --output b{suffix}")
    writing.write(whole := dcviz.read_table("in"), f"c{suffix}")
    for name in "abc":
        assert_unchanged(tmp_path / f"{name}{suffix}", table)
    labels = dcviz.load("m.nc").predict(whole).tolist()
    assert list(map(int, cells_of(tmp_path / f"b{suffix}")["cluster"])) == labels
    if suffix == ".csv":  # the first part is all ASCII
        assert (tmp_path / "b.csv").read_text("utf-8").startswith('\ufeff"x"')
    else:
        first, *others = map(pq.read_schema, (tmp_path / "b.parquet").iterdir())
        assert [first.equals(other, check_metadata=True) for other in others] == [True, True]
        assert pd.read_parquet("b.parquet")["int64"].max() == 2**60 + 1


@pytest.mark.parametrize("backend", ["read", "pyarrow", "numpy_nullable"])
def test_an_explorer_exports_every_value(awkward, tmp_path, backend):
    if backend == "read":
        pq.write_table(awkward, tmp_path / "in.parquet")
        frame = dcviz.read_table(tmp_path / "in.parquet")
    else:
        frame = awkward.to_pandas(types_mapper=pd.ArrowDtype)
    if backend == "numpy_nullable":
        dtypes = {"int64": "Int64", "float": "Float64", "flag": "boolean", "text": "string"}
        frame = frame.astype(dtypes)
    explorer = dcviz.explore(with_points(frame), "y", n_clusters=2, vq_weight=1, coords=[])
    for suffix in ALL:
        explorer.export(tmp_path / f"out{suffix}", "rows")
        assert_unchanged(tmp_path / f"out{suffix}", awkward)


def test_columns_of_two_levels_and_an_index_named_as_a_column(stripes, tmp_path):
    names = [("m", "signal"), ("m", "noise"), ("kind", "")]
    table = stripes[:60].set_axis(pd.MultiIndex.from_tuples(names), axis=1)
    table.index = pd.Index(np.arange(60) + 5, name=str(names[0]))
    explorer = dcviz.explore(table, str(names[2]), n_clusters=2, vq_weight=1)
    expected = {str(name): table[name].tolist() for name in names}
    expected[f"{names[0]} (index)"] = table.index
    for suffix in [*FLAT, ".zip"]:
        explorer.export(tmp_path / f"a{suffix}")
        assert_unchanged(tmp_path / f"a{suffix}", pa.table(expected))


@pytest.mark.parametrize("source", ["in", "in/0.parquet"])
def test_sparks_timestamps_keep_far_dates_or_nanoseconds(awkward, tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    fine = pa.array(np.arange(N_ROWS) + 10**18, pa.timestamp("ns"))
    for name, stamps in [("fine", fine), ("far", awkward["stamp"])]:
        table = awkward.select(["x", "y"]).append_column("until", stamps)
        pq.write_table(
            table, "in/0.parquet", use_deprecated_int96_timestamps=True, store_schema=False
        )
        report = "--report r.html" if (source, name) == ("in", "far") else ""
        run(f"fit {source} --target y {QUICK} --output {name}.csv {report}")
        assert_unchanged(tmp_path / f"{name}.csv", table)


def test_profiles_hold_far_dates(stripes, tmp_path):
    until = np.where(stripes["kind"] == "low", "9999-12-31", "2020-01-01").astype("datetime64[s]")
    explorer = dcviz.explore(
        stripes.assign(until=until), "kind", features=["signal", "until"], n_clusters=3
    )
    explorer.export(tmp_path / "a.csv", "profiles")
    assert max(cells_of(tmp_path / "a.csv")["until"]).startswith("9999-12-31")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 5)], ["2020-01-01", "2020-01-01 05:00:00"]),
        ([2**70, 1], [str(2**70), "1"]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([{"a": 1}, {"b": 2}], ['{"a": 1}', '{"b": 2}']),
        ([[1, "a"], np.eye(2)], ['[1, "a"]', "[[1.0, 0.0], [0.0, 1.0]]"]),
        ([True, 2], ["True", "2"]),
        (pd.period_range("2020-01", periods=2, freq="M"), ["2020-01", "2020-02"]),
        (pd.cut([1, 2], [0, 1, 2]), ["(0, 1]", "(1, 2]"]),
    ],
)
def test_what_no_one_type_holds_is_spelt_in_full(tmp_path, cells, expected):
    column = pd.Series(cells, dtype=object if isinstance(cells, list) else None)
    for suffix in FLAT:
        writing.write(pd.DataFrame({"a": column}), tmp_path / f"a{suffix}")
        assert cells_of(tmp_path / f"a{suffix}")["a"] == expected


def test_a_time_of_day_is_written_as_one(tmp_path):
    times = pd.DataFrame({"at": pd.to_timedelta(["20:30:00", "1 days 02:00:00", None])})
    writing.write(times.assign(n=range(3)), tmp_path / "out.csv")
    assert '"20:30:00",0' in (tmp_path / "out.csv").read_text()
    assert dcviz.read_table(tmp_path / "out.csv")["at"].tolist() == times["at"].tolist()
