"""The verdicts of the `shapes` measure. No test here depends on a time."""

import sys

import pytest

from benchmarks import __main__ as benchmark
from benchmarks.growth import Cost, compare

START_UP = Cost(1.0, 60)


@pytest.mark.parametrize(
    ("small", "large", "is_met"),
    [
        (Cost(2.0, 70), Cost(13.0, 180), True),
        (Cost(2.0, 70), Cost(13.5, 160), False),
        (Cost(2.0, 70), Cost(11.0, 190), False),
        (Cost(0.9, 70), Cost(11.0, 160), False),
    ],
    ids=["twelve times", "too much time", "too much memory", "the small size is lost in noise"],
)
def test_growth_is_judged_with_start_up_subtracted(small, large, is_met):
    assert compare(START_UP, small, large)["met"] is is_met


@pytest.mark.skipif(sys.platform == "win32", reason="The measure needs fork")
def test_a_shape_whose_sync_fails_is_a_miss_with_exit_code_1(tmp_path, monkeypatch, capsys):
    (tmp_path / "bridge").mkdir()
    (tmp_path / "bridge/__init__.py").touch()
    (tmp_path / "bridge/__main__.py").write_text("""print('{"status": "failed", "message": "The other checkout"}')""")
    monkeypatch.setattr("sys.argv", ["benchmark", "--only=shapes", "--shape=many-tags", f"--bridge={tmp_path}"])
    assert benchmark.main() == 1
    assert "status is failed, not synced. The other checkout" in capsys.readouterr().out
