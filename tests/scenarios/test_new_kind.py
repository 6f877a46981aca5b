"""Following "Add a kind" in docs/design.md, word for word, gives a kind that is synced, deleted and restored."""

import json
import re
import shutil
import subprocess
import sys
import textwrap

import pytest

from tests.support.paths import ROOT
from tests.support.world import PREFIX, environment

PACKAGES = ("bridge", "metamodel")
INSTRUCTION = re.compile(
    r"In `(?P<file>[^`]+)`, put this above the line `(?P<line>[^`]+)`[^\n]*\n\n```python\n(?P<code>.*?)```", re.DOTALL
)
DATABASE = f"{PREFIX}/sales"
FINANCE, ARCHIVE = f"{DATABASE}/folders/%2Fgold%2Ffinance", f"{DATABASE}/folders/%2Farchive"


def follow_the_page(copy):
    page = (ROOT / "docs/design.md").read_text("utf-8")
    section = page.partition("\n## Add a kind\n")[2].partition("\n## ")[0]
    instructions = list(INSTRUCTION.finditer(section))
    assert 0 < len(instructions) == section.count("```python")
    for instruction in instructions:
        file = copy / instruction["file"]
        text = file.read_text("utf-8")
        (line,) = [line for line in text.splitlines() if line.strip() == instruction["line"]]
        code = textwrap.indent(instruction["code"], line.removesuffix(instruction["line"]))
        file.write_text(text.replace(line, code + line), "utf-8")


def source_files(root):
    files = (file for package in PACKAGES for file in (root / package).rglob("*"))
    return {file.relative_to(root): file.read_bytes() for file in files if file.is_file() and file.suffix != ".pyc"}


def run_python(copy, *arguments):
    """Starts a new interpreter, which finds the copy before the installed bridge."""
    words = [sys.executable, *map(str, arguments)]
    return subprocess.run(words, cwd=copy, env=environment(PYTHONPATH=str(copy)), capture_output=True, text=True)


@pytest.fixture
def copy(tmp_path):
    """A copy of the code, with the page's kind added."""
    copy = tmp_path / "copy"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, copy / package)
    follow_the_page(copy)
    imported = run_python(copy, "-c", "import bridge, metamodel; print(bridge.__file__, metamodel.__file__, sep='\\n')")
    assert imported.stdout.splitlines() == [str(copy / package / "__init__.py") for package in PACKAGES]
    return copy


@pytest.fixture
def bridge(copy, world):
    """Runs a command of the copy, and returns its JSON. `world.writes` is then the number of its write calls."""

    def run(*arguments, exit_code=0):
        world.save()
        world.purview.calls.clear()
        process = run_python(copy, "-m", "bridge", *arguments, "--config", world.config, "--json")
        world.writes = sum(call.is_write for call in world.purview.calls)
        assert process.returncode == exit_code, process.stdout + process.stderr
        return json.loads(process.stdout)

    world.view("sales", "orders")["folder"] = world.view("sales", "rates")["folder"] = "/gold/finance"
    world.view("sales", "snapshot")["folder"] = "/archive"
    return run


def counts(**numbers):
    return {"created": 0, "updated": 0, "deleted": 0, "unchanged": 0} | numbers


def test_a_new_kind_changes_at_most_three_files_and_neither_the_planner_nor_the_writer(copy):
    before, after = source_files(ROOT), source_files(copy)
    changed = [path for path in before.keys() | after.keys() if before.get(path) != after.get(path)]
    assert 0 < len(changed) <= 3
    assert [path for path in changed if {"planning", "catalog"} & set(path.parts)] == []


@pytest.mark.slow
def test_a_new_kind_is_synced_deleted_and_restored_with_its_curation(world, bridge):
    sync = ("sync", "--database", "*")
    assert bridge(*sync)["folders"] == counts(created=2)
    folder = world.entity(FINANCE)
    assert folder["typeName"] == "denodo_folder"
    assert [folder["attributes"][name] for name in ("name", "path")] == ["finance", "/gold/finance"]
    assert world.linked(FINANCE, "db") == world.linked(ARCHIVE, "db") == [DATABASE]

    assert bridge(*sync)["folders"] == counts(unchanged=2)
    assert world.writes == 0

    world.edit(ARCHIVE, "description", "Kept for the auditors")
    curation = world.curate(ARCHIVE)
    curated = world.catalog()[ARCHIVE]

    world.view("sales", "snapshot")["folder"] = "/gold/finance"
    halted = bridge(*sync, exit_code=3)
    assert (halted["code"], halted["obsoleteAssets"], world.writes) == ("obsolete_assets", [ARCHIVE], 0)
    assert "1 folder" in halted["message"]

    forced = bridge(*sync, "--force-deletion")
    assert (forced["folders"], forced["deletedAssets"]) == (counts(deleted=1, unchanged=1), [ARCHIVE])
    assert ARCHIVE not in world.entities()

    assert bridge("restore", forced["runId"])["restoredAssets"] == [ARCHIVE]
    assert world.curation(ARCHIVE) | {"guid": curation["guid"]} == curation
    restored = world.catalog()[ARCHIVE]
    assert restored["attributes"].pop("restoredAt")
    assert restored == curated

    for _ in range(2):
        assert bridge(*sync, "--force-deletion")["retainedAssets"] == [ARCHIVE]
        assert world.writes == 0

    # Once Denodo has the folder again, it is an ordinary asset, and still has its curation.
    world.view("sales", "snapshot")["folder"] = "/archive"
    assert bridge(*sync)["folders"] == counts(updated=1, unchanged=1)
    assert world.catalog()[ARCHIVE] == curated


def test_a_new_kind_joins_a_catalog_that_was_synced_before_and_rules_can_match_it(world, bridge):
    world.sync()
    guids = world.guids()
    world.rules("rules:\n  - match: {kind: folder, folder: /gold/**}\n    attributes: {Governance.Tier: gold}\n")

    reply = bridge("sync", "--database", "*", "-Dbridge.rules=rules.yaml")

    assert reply["folders"] == counts(created=2)
    assert guids.items() < world.guids().items()
    assert world.entity(FINANCE)["businessAttributes"] == {"Governance": {"Tier": "gold"}}
    assert not world.entity(ARCHIVE).get("businessAttributes")
