"""The scenarios of syncs, restores and lineage, on a real account's built-in types in place of the simulator's."""

import json
import re

import pytest

from bridge.mapping import files
from bridge.mapping.engines import ENGINES, WITHOUT_VIEW_TYPE
from bridge.model.curation import TERM_END, TERM_RELATIONSHIP, TERM_TYPE
from bridge.sandbox.denodo import DenodoSimulator
from bridge.sandbox.purview import PurviewSimulator, Quirks
from bridge.sandbox.purview.builtin_types import builtin_types
from metamodel import LINEAGE_ENDS, PROCESS_ENDS, USER_DESCRIPTION, Kind
from tests.scenarios import test_column_lineage, test_estates, test_lineage_queries, test_restore, test_sources
from tests.support.paths import shared_file
from tests.support.world import AWKWARD, SMALL_CONCURRENCY, World

pytestmark = pytest.mark.slow

for scenarios in (test_column_lineage, test_lineage_queries, test_restore, test_sources):
    globals().update({name: test for name, test in vars(scenarios).items() if name.startswith("test_")})
test_a_shared_estate_syncs = test_estates.test_a_shared_estate_syncs_exactly_and_then_writes_nothing
curated, graph, linked = test_restore.curated, test_lineage_queries.graph, test_sources.linked


class ScannedWorld(World):
    """A real table cannot exist without its schema, nor that without its database, so `create` makes them too."""

    def __init__(self, listing, *arguments):
        super().__init__(*arguments)
        self.containers = {}
        for relationship in listing["relationshipDefs"]:
            if relationship["relationshipCategory"] == "COMPOSITION":
                ends = relationship["endDef1"], relationship["endDef2"]
                part, container = sorted(ends, key=lambda end: end["isContainer"])
                self.containers.setdefault(part["type"], {})[part["name"]] = container["type"]

    def create(self, type_name, name, /, links=None, **attributes):
        containers = {
            end: {"guid": self.create(container, f"{name} {end}"), "typeName": container}
            for end, container in self.containers.get(type_name, {}).items()
            if end not in (links or {})
        }
        return super().create(type_name, name, containers | (links or {}), **attributes)

    def relate(self, type_name, first, second):
        ends = (second, first) if type_name == "dataset_process_inputs" else (first, second)
        super().relate(type_name, *ends)


@pytest.fixture(scope="module")
def listing():
    return json.loads(shared_file("reference/purview-account/typedefs-2021.json").read_bytes())


@pytest.fixture
def world(tmp_path, monkeypatch, listing):
    monkeypatch.setenv("NO_PROXY", "*")
    (tmp_path / "estate.json").write_text(json.dumps(AWKWARD))
    # The scenarios' stewards draw direct lineage, which is younger than the listing. The bridge does not need it.
    direct = [each for each in builtin_types(Quirks())["relationshipDefs"] if each["name"].startswith("direct_lineage")]
    types = listing | {"relationshipDefs": listing["relationshipDefs"] + direct}
    with DenodoSimulator(tmp_path / "estate.json") as denodo, PurviewSimulator(tmp_path, types=types) as purview:
        yield ScannedWorld(listing, tmp_path, denodo, purview, SMALL_CONCURRENCY)


@pytest.fixture
def synced(world):
    world.sync()
    world.purview.calls.clear()
    world.denodo.queries.clear()
    return world


def test_each_built_in_name_that_the_bridge_uses_is_in_the_listing_or_in_a_fact_sheet(listing):
    definitions = [definition for group in listing.values() for definition in group]
    listed = {definition["name"] for definition in definitions}
    listed |= {attribute["name"] for definition in definitions for attribute in definition.get("attributeDefs") or ()}
    listed |= {definition[end]["name"] for definition in listing["relationshipDefs"] for end in ("endDef1", "endDef2")}
    sheets = "".join(shared_file(f"reference/{name}.md").read_text() for name in ("purview", "purview-integrations"))
    known = listed | set(re.findall(r"`(\w+)`", sheets))
    # The fact sheet says that the types of databases' tables have twins for views.
    known |= {name.replace("_table", "_view") for name in known - listed}

    stems = {stem for engine in ENGINES for _, stem, _ in engine.scanned}
    used = {f"{stem}_table" for stem in stems} | {f"{stem}_view" for stem in stems.difference(WITHOUT_VIEW_TYPE)}
    used |= {name for store in (*files._STORES, files._S3) for name in store[2:]}
    used |= {name for kind in Kind for name in kind.declared.supertypes}
    used |= {*PROCESS_ENDS, *PROCESS_ENDS.values(), *LINEAGE_ENDS, TERM_TYPE, TERM_RELATIONSHIP, TERM_END}
    used |= {"name", "qualifiedName", "description", USER_DESCRIPTION, "columnMapping", "columns", "sinks", "sources"}
    assert used - known == set()
