"""The docs name what the code has."""

import re

from pydantic.alias_generators import to_camel

from bridge.config.keys import FAMILIES, KEYS
from bridge.model.request import SyncRequest
from bridge.sandbox.faults import FAULTS
from tests.support.paths import ROOT


def missing(names, page):
    text = (ROOT / "docs" / page).read_text()
    return [name for name in names if f"`{name}" not in text]


def test_every_setting_request_key_and_fault_is_listed():
    assert missing([*KEYS, *FAMILIES], "configuration.md") == []
    assert missing(map(to_camel, SyncRequest.model_fields), "api.md") == []
    assert missing(FAULTS, "development.md") == []


def test_every_promise_names_a_test_that_exists():
    tests = "".join(file.read_text() for file in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs/promises.md").read_text())
    assert named
    assert [name for name in named if f"def {name}(" not in tests] == []
