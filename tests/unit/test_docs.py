"""The docs name what the code has."""

import re
import runpy

from pydantic.alias_generators import to_camel

from bridge.model.request import SyncRequest
from bridge.sandbox.faults import FAULTS
from tests.support.paths import ROOT


def missing(names, page):
    text = (ROOT / "docs" / page).read_text()
    return [name for name in names if f"`{name}" not in text]


def test_the_settings_reference_matches_the_declarations():
    generator = runpy.run_path(str(ROOT / "bin/settings_reference.py"))
    page = generator["PAGE"].read_text(encoding="utf-8")
    assert page == generator["regenerated"](page), "The page is stale. Run python bin/settings_reference.py"


def test_every_request_key_and_fault_is_listed():
    assert missing(map(to_camel, SyncRequest.model_fields), "api.md") == []
    assert missing(FAULTS, "development.md") == []


def test_every_promise_names_a_test_that_exists():
    tests = "".join(file.read_text() for file in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs/promises.md").read_text())
    assert named
    assert [name for name in named if f"def {name}(" not in tests] == []


def test_every_path_that_the_developers_pages_name_exists():
    text = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("design.md", "development.md"))
    paths = re.findall(r"`((?:bridge|metamodel|tests|bin)/[\w./]*)`", text)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
