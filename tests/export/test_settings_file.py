"""The file that gives another table the same analysis."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import dcviz
from dcviz.analysis.pipeline import analyse
from dcviz.export.settings_file import FILE_NAME, SavedSettings, holds_settings

GOOD = {
    "dcviz_settings": 1,
    "table": "may.csv",
    "reading": {"leave_out": [["area", "is empty"]]},
    "method": "dc",
    "roles": {
        "target": "months",
        "event": "state=gone",
        "features": ["Age", "fee"],
        "groups": False,
    },
    "settings": {"n_clusters": 3},
}


def test_a_plain_explorers_settings_repeat_its_fit(stripes, rng, tmp_path):
    table = stripes.assign(w=rng.integers(1, 4, 900), more=rng.random(900), ö=rng.random(900))
    options = {"n_clusters": 3, "vq_weight": 1, "missing": np.array([-20]), "weights": "w"}
    explorer = dcviz.explore(table, "kind", features=["signal", "ö"], **options)
    SavedSettings.of(explorer.result).write(tmp_path / FILE_NAME)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(tmp_path / FILE_NAME, FILE_NAME)
    saved = SavedSettings.read(tmp_path / "all.zip")
    assert saved.roles == {"target": "kind", "features": ["signal", "ö"], "weights": "w"}
    result = analyse(table, method=saved.method, settings=saved.settings, **saved.roles)
    np.testing.assert_array_equal(result.cells, explorer.labels)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_edited_file_is_read_and_names_the_columns_that_a_table_lacks(encoding):
    content = json.dumps(GOOD, indent=4).replace("\n", "\r\n").encode(encoding)
    saved = SavedSettings.parse(content, FILE_NAME)
    assert holds_settings(content, FILE_NAME)
    with pytest.raises(ValueError, match=r"june.csv lacks the columns 'state', 'fee', which"):
        saved.require_columns(pd.DataFrame(columns=["months", "age"]), "june.csv")


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"dcviz_settings": None}, "not a settings file"), ({"dcviz_settings": 2}, "newer dcviz"),
     ({"roles": []}, "'roles' is missing"), ({"method": "x"}, "no method 'x'"),
     ({"roles": {"features": "a"}}, "list of column names"), ({"roles": {"a": "b"}}, "no role"),
     ({"reading": {"max_bytes": 1}}, "no reading option"), ({"reading": {"header": "a"}}, "header"),
     ({"reading": {"leave_out": ["a"]}}, "column, test, value"),
     ({"reading": {"as_text": 3}}, "as_text"), ({"reading": {"encoding": []}}, "encoding")],
)  # fmt: skip
def test_damaged_settings_are_refused_by_name(change, cause):
    with pytest.raises(ValueError, match=rf"s\.json.*{cause}"):
        SavedSettings.parse(json.dumps(GOOD | change).encode(), "s.json")


def test_a_file_cut_short_is_damaged_and_a_map_is_no_settings_file():
    content = json.dumps(GOOD).encode()
    for cut in (content[:60], b"", b"PK\3\4", b"\xff\xfe\xfd"):
        with pytest.raises(ValueError, match="damaged"):
            SavedSettings.parse(cut, "a.json")
    assert holds_settings(content[:60], "a.json")
    assert not holds_settings(b'{"type": "FeatureCollection"}', "a.json")
