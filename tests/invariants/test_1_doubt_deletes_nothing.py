"""Rule 1: an empty or contradictory answer from Denodo is unread, and a real loss still reaches the catalog."""

import json
import threading
from dataclasses import replace
from hashlib import sha256

import pytest

from tests.support.world import PREFIX, codes, derived, scan, view_name

THREE_WAY = view_name("sales", "three_way")
ASSOCIATION = f"{PREFIX}/sales/associations/placed"
OLD_CACHE = "0123456789abcdef0123 {}"


def association(name, left, right):
    ends = {"left": {"view": left.split("."), "principal": True}, "right": {"view": right.split(".")}}
    return {"name": name, "referential": True, "mappings": [["id", "id"]], **ends}


@pytest.fixture
def linked(synced):
    """The awkward estate with scanned sources, a foreign key, and a curated process and association."""
    scan(synced)
    synced.database("sales")["associations"] = [association("placed", "sales.orders", "sales.three_way")]
    synced.sync()
    for name in (f"{THREE_WAY}/lineage", ASSOCIATION):
        synced.edit(name, "userDescription", "A steward's words")
    return synced


def answer_nothing(world, procedure, times=1000):
    """Empties the procedure's first answers about the database `sales`, and any about the whole server."""
    left = iter(range(times))

    def around(_session, query, estate, answer):
        result = answer(estate)
        is_other_database = "'sales_eu'" in query.text or "'empty'" in query.text
        is_emptied = procedure in query.text and not is_other_database and next(left, None) is not None
        return result._replace(rows=[]) if is_emptied else result

    world.denodo.around_query = around


def hide(world, database, view, when):
    """The view is absent for each query that `when` accepts."""
    lock = threading.Lock()

    def around(_session, query, estate, answer):
        with lock:
            if not when(query):
                return answer(estate)
        views = {name: other for name, other in estate.databases[database].views.items() if name != view}
        databases = {**estate.databases, database: replace(estate.databases[database], views=views)}
        return answer(replace(estate, databases=databases))

    world.denodo.around_query = around


def assert_nothing_is_lost(world, *databases, **request):
    """Returns the warnings' codes of a forced sync. The next sync, with true answers, must change nothing either."""
    before, guids = world.catalog(), world.guids()
    reply = world.sync(*databases, forceDeletion=True, expect=None, **request)
    assert reply["status"] in ("synced", "partial"), reply["message"]
    assert (world.catalog(), world.guids()) == (before, guids)
    world.denodo.around_query = None
    assert codes(world.sync(forceDeletion=True)) == set()
    assert (world.catalog(), world.guids()) == (before, guids)
    return codes(reply)


WARNINGS = {
    "GET_ELEMENTS": "list_incomplete",
    "GET_VIEWS": "list_incomplete",
    "GET_VIEW_COLUMNS": "columns_unread",
    "VIEW_DEPENDENCIES": "inputs_unread",
    "COLUMN_DEPENDENCIES": "column_lineage_unread",
    "GET_SOURCE_TABLE": "source_unread",
    "GET_SOURCE_COLUMNS": "source_unread",
    "GET_ASSOCIATIONS": "associations_unread",
    "GET_FOREIGN_KEYS": "associations_unread",
    "GET_VIEW_TAGS": "tags_unread",
    "DESC DATASOURCE": "source_unread",
    "EFFECTIVE_PERMISSIONS": "rights_unread",
}


@pytest.mark.parametrize("procedure", WARNINGS)
@pytest.mark.many_cases
def test_an_empty_answer_keeps_the_catalog_and_gets_a_warning(linked, procedure):
    if procedure == "GET_FOREIGN_KEYS":  # With this column, the bridge does not need the keys.
        linked.quirks(linked.denodo, missing_columns=frozenset({"is_left_principal"}))
    answer_nothing(linked, procedure)
    assert WARNINGS[procedure] in assert_nothing_is_lost(linked, full=True)


@pytest.mark.parametrize("procedure", ["VIEW_DEPENDENCIES", "COLUMN_DEPENDENCIES", "GET_SOURCE_COLUMNS"])
def test_an_empty_answer_is_not_cached(world, procedure):
    scan(world)
    answer_nothing(world, procedure)
    assert codes(world.sync())
    world.denodo.around_query = None
    world.sync()
    assert len(world.column_edges()) == 11


@pytest.mark.parametrize(
    ("procedure", "times"), [("VIEW_DEPENDENCIES", 1), ("VIEW_DEPENDENCIES", 1000), ("COLUMN_DEPENDENCIES", 1000)]
)
def test_an_empty_answer_about_a_view_that_was_just_edited_keeps_its_lineage(linked, procedure, times):
    linked.view("sales", "three_way")["description"] = "edited"
    before = linked.catalog()[f"{THREE_WAY}/lineage"]
    answer_nothing(linked, procedure, times)
    assert codes(linked.sync(forceDeletion=True))
    assert linked.catalog()[f"{THREE_WAY}/lineage"] == before


def test_empty_dependencies_keep_the_inputs_without_column_lineage_too(linked):
    linked.overrides["lineage.columns"] = "false"
    answer_nothing(linked, "VIEW_DEPENDENCIES")
    assert "inputs_unread" in assert_nothing_is_lost(linked)


def test_an_empty_answer_on_tags_does_not_publish_a_view_that_its_tag_excludes(world):
    world.rules("filters:\n  exclude:\n    - tag: 機密\n")
    answer_nothing(world, "GET_VIEW_TAGS", times=1)
    assert "tags_unread" in codes(world.sync_with_unread(["sales"]))
    assert view_name("sales", "weblogs") not in world.guids()


@pytest.mark.parametrize("view", ["three_way", "it's derived"], ids=["one of several inputs", "the only input"])
@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.many_cases
def test_an_input_that_is_absent_for_column_dependencies_keeps_its_edges(linked, view, is_edited):
    before, edited = linked.column_edges(), linked.view("sales", view)
    edited["description"] = "edited" if is_edited else None
    hide(linked, *edited["dependsOn"][0], when=lambda query: "COLUMN_DEPENDENCIES" in query.text)
    assert "column_lineage_unread" in codes(linked.sync(full=True))
    assert linked.column_edges() == before
    linked.denodo.around_query = None
    assert (codes(linked.sync()), linked.column_edges()) == (set(), before)


STEPS = ["GET_ELEMENTS", "GET_VIEWS", "GET_ASSOCIATIONS", "GET_VIEW_TAGS", "VIEW_DEPENDENCIES", "GET_VIEW_COLUMNS"]
STEPS += ["DESC DATASOURCE", "PERMISSIONS"]
WINDOWS = [(start, end) for index, start in enumerate(STEPS) for end in STEPS[index + 1 :]]


def _lists_it(start, end):
    """A view that is absent from the first list to the last has really been dropped."""
    return start != "GET_ELEMENTS" or end in STEPS[:6]


@pytest.mark.slow
@pytest.mark.parametrize("view", ["three_way", "orders"])
def test_a_view_that_is_dropped_and_made_again_at_any_point_of_the_read_loses_nothing(linked, view):
    for start, end in (window for window in WINDOWS if _lists_it(*window)):
        steps_ahead = [start, end]

        def is_absent(query, steps_ahead=steps_ahead):
            if steps_ahead and steps_ahead[0] in query.text:
                steps_ahead.pop(0)
            return len(steps_ahead) == 1

        hide(linked, "sales", view, is_absent)
        assert_nothing_is_lost(linked, "sales", full=True)
        assert steps_ahead == []


def test_a_view_that_is_made_again_before_its_columns_are_read_keeps_its_process_and_association(linked):
    between = ("GET_ASSOCIATIONS", "GET_FOREIGN_KEYS", "GET_VIEW_TAGS", "VIEW_DEPENDENCIES")
    hide(linked, "sales", "three_way", when=lambda query: any(step in query.text for step in between))
    assert assert_nothing_is_lost(linked) == {"associations_unread", "inputs_unread", "link_kept"}


def test_an_empty_answer_that_the_release_cached_is_not_believed(synced):
    before, view = synced.column_edges(), synced.view("sales_eu", "orders")
    modified = str(synced.denodo._file.current().databases["sales_eu"].views["orders"].modified)
    facts = [["sales_eu", "orders"], "derived", ["id"], [[view["dependsOn"][0], ["email", "id"]]], None]
    fingerprint, text = json.dumps([1, modified, facts, [True, None]]), '{"origins":{"id":[]}}'
    checksum = sha256(f"{fingerprint}{text}".encode()).hexdigest()[:20]
    synced.edit(view_name("sales_eu", "orders"), "lineageCache", f"{checksum} {text}")
    synced.edit(view_name("sales_eu", "orders/lineage"), "columnMapping", "[]")
    synced.sync()
    assert synced.column_edges() == before


def spoil_caches(world, text):
    for name, entity in world.entities().items():
        if entity["attributes"].get("lineageCache"):
            world.edit(name, "lineageCache", text)


@pytest.mark.parametrize("cache", [OLD_CACHE, ""], ids=["of an older format", "missing"])
@pytest.mark.parametrize(
    ("procedure", "code"),
    [
        ("GET_VIEW_TAGS", "tags_unread"),
        ("DEPENDENCIES", "inputs_unread"),
        ("COLUMN_DEPENDENCIES", "column_lineage_unread"),
        ("GET_SOURCE_COLUMNS", "source_unread"),
    ],
)
@pytest.mark.many_cases
def test_an_empty_answer_keeps_the_catalog_without_a_usable_cache_too(linked, procedure, code, cache):
    before = linked.catalog()
    spoil_caches(linked, cache)
    answer_nothing(linked, procedure)
    assert code in codes(linked.sync(forceDeletion=True))
    assert linked.catalog() == before
    assert code in assert_nothing_is_lost(linked)


def test_an_edit_ends_the_doubt_that_the_catalogs_evidence_raised(synced):
    spoil_caches(synced, OLD_CACHE)
    weblogs, orders, three_way = (synced.view("sales", name) for name in ("weblogs", "orders", "three_way"))
    weblogs["tags"] = orders["columns"][1]["tags"] = []
    three_way.update(derived("three_way", columns=("id", "a")))
    assert codes(synced.sync()) == {"tags_unread", "inputs_unread", "link_kept"}
    weblogs["description"] = orders["description"] = three_way["description"] = "edited"
    assert codes(synced.sync()) == set()
    assert f"{THREE_WAY}/lineage" not in synced.guids()
    assert [name for name, content in synced.catalog().items() if content["labels"]] == []


def test_the_environments_label_in_an_older_record_is_no_sign_of_a_tag(world):
    world.overrides["bridge.environment"] = "prod"
    world.view("sales", "weblogs")["tags"] = world.view("sales", "orders")["columns"][1]["tags"] = []
    world.sync()
    for name, entity in world.entities().items():
        if entity["attributes"].get("appliedMarks"):
            world.edit(name, "appliedMarks", '{"label":{"prod":""}}')
    assert codes(world.sync()) == set()


def test_a_curated_process_that_outlives_its_inputs_raises_no_doubt(linked):
    linked.overrides["lineage.columns"] = "false"
    linked.view("sales", "three_way").update(derived("three_way", columns=("id", "a")))
    assert "inputs_unread" not in codes(linked.sync(expect=None)) | codes(linked.sync(expect=None))


def test_a_view_that_became_one_of_constants_loses_its_lineage(synced):
    synced.view("sales", "three_way").update(derived("three_way", columns=("id", "a")))
    assert codes(synced.sync()) == set()
    assert f"{THREE_WAY}/lineage" not in synced.guids()
    assert codes(synced.assert_settled()) == set()


def test_a_column_that_became_a_constant_loses_its_edge(synced):
    synced.view("sales", "three_way")["columns"][1]["from"] = []
    assert codes(synced.sync()) == set()
    assert [edge[3] for edge in synced.column_edges() if edge[2] == THREE_WAY] == ["id"]
    assert codes(synced.assert_settled()) == set()


def test_the_last_association_can_be_dropped(linked):
    linked.database("sales")["associations"] = []
    assert codes(linked.sync(forceDeletion=True)) == set()
    assert ASSOCIATION not in linked.guids()


def test_an_association_between_views_of_other_databases_is_no_contradiction(synced):
    synced.database("empty")["associations"] = [association("far", "sales.orders", "sales_eu.orders")]
    assert codes(synced.sync()) == set()


@pytest.mark.parametrize("witness", ["a new date", "a tag elsewhere", "no tag defined"])
def test_the_last_tags_can_be_removed(synced, witness):
    def with_old_dates(_session, _query, estate, answer):
        for name, view in estate.databases["sales"].views.items():
            view.modified = dates[name]
        return answer(estate)

    dates = {name: view.modified for name, view in synced.denodo._file.current().databases["sales"].views.items()}
    synced.view("sales", "weblogs")["tags"] = synced.view("sales", "orders")["columns"][1]["tags"] = []
    if witness != "a new date":
        synced.denodo.around_query = with_old_dates
    if witness == "a tag elsewhere":
        synced.view("sales_eu", "ledger")["tags"] = ["pii"]
    if witness == "no tag defined":
        synced.estate["tags"] = []
    assert codes(synced.sync("sales")) == set()
    assert [name for name, content in synced.catalog().items() if content["labels"]] == []
