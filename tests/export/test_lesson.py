"""The notebook that ends in a query shows what its text says."""

import pytest

import dcviz
from tests.lessons import run


def test_from_a_table_to_a_query(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pandas.set_option", lambda *_: None)  # it would outlast this test
    lesson = run(8)
    worst, report, spoilt = lesson["segments"].iloc[-1], lesson["report"], lesson["spoilt"]
    assert sorted(worst["definition"].split(" and ")) == [
        "contract is Month-to-month",
        "internet_service is Fiber optic",
        "tenure ≤ 15",
    ]
    assert [worst["share"], worst["estimate"]] == pytest.approx([1 / 7, 0.7], abs=0.015)
    assert "As predict: True" in capsys.readouterr().out
    assert abs(report["realised"] - report["expected"]).max() < 0.04
    assert not report["shifted"].any()
    assert 0.003 < report["n_unusual"] / report["n_rows"] < 0.015
    assert spoilt["column"][spoilt["shifted"]].values.tolist() == ["tenure"]
    growth = (spoilt["share_now"] / spoilt["share_then"])[spoilt["name"] == "At risk"]
    assert growth.item() == pytest.approx(2, abs=0.2)
    assert "At risk" in dcviz.load("my-results/churn-model.nc").result_["names"]
