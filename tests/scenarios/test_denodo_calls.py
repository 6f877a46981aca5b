"""How the bridge talks to Denodo, over both routes."""

import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.estate import ViewRef
from bridge.sources.denodo.column_dependencies import ColumnDependencies
from bridge.sources.denodo.dependencies import LABELS, OPTIONAL_LABELS, Dependencies
from tests.support.paths import shared_file
from tests.support.world import PREFIX, derived, view_name


def test_only_column_lineage_costs_a_query_for_each_view(world):
    def queries(views):
        world.database("empty")["views"] = [derived(f"v{number}", "sales.orders") for number in range(views)]
        world.denodo.queries.clear()
        world.sync("empty", dryRun=True, expect="planned")
        return sum("QUERYTIMEOUT" not in query.text for query in world.denodo.queries)

    assert queries(200) - queries(1) == 199
    world.overrides["lineage.columns"] = "false"
    assert queries(200) == queries(1)


@pytest.mark.parametrize("version", [7, 9])
def test_a_database_name_stays_text(routed, version):
    name = 'o\'b "x"; LIST DATABASES -- \\ 50%s ? 日本'
    routed.quirks(routed.denodo, version=version)
    routed.database("empty").update(name=name, description="found", views=[derived("v")])
    assert routed.sync(name)["columns"]["created"] == 1
    assert [e["attributes"]["description"] for e in routed.entities().values() if e["typeName"] == "denodo_db"] == [
        "found"
    ]


def test_jdbc_sends_names_as_bound_parameters(world):
    world.use_route("jdbc")
    world.sync("sales")
    statements = (query.text for query in world.denodo.queries if not query.text.startswith("DESC VQL"))
    assert {text for text in statements if "sales" in text} == {'CONNECT DATABASE "sales"'}
    assert [query for query in world.denodo.queries if "sales" in query.parameters]


def test_a_wrong_password_is_named(routed):
    routed.overrides["denodo.password"] = "not-it"
    reply = routed.sync(expect="failed")
    assert (reply["code"], "denodo.password" in reply["message"]) == ("denodo_unreachable", True)


def test_driver_properties_reach_the_driver(routed):
    routed.overrides = {"denodo.password": "", "denodo.driver-properties.password": routed.denodo.password}
    assert routed.sync("empty")["databases"]["created"] == 1
    routed.overrides["denodo.driver-properties.sslmode"] = "require"
    assert "SSL" in routed.sync("empty", expect="failed")["message"]


def test_a_server_that_never_answers_times_out(routed):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = routed.settings().denodo.url.replace(str(routed.denodo.port), str(silent.getsockname()[1]))
        routed.overrides = {"denodo.url": url, "denodo.connect-timeout": "1"}
        assert "no answer within 1 s" in routed.sync(expect="failed")["message"]


def test_a_missing_driver_class_is_named(world):
    world.use_route("jdbc")
    world.overrides["denodo.driver-class-name"] = "com.denodo.vdp.jdbc.Driver"
    assert "com.denodo.vdp.jdbc.Driver is not in" in world.sync(expect="failed")["message"]


def test_jvm_options_reach_java_and_standard_output_stays_json(world):
    world.use_route("jdbc")
    done = world.command("sync", "--json", "-d", "empty", DENODO_JVM_OPTIONS="-Xmx200m -XshowSettings:none")
    assert (done.returncode, "denodo.jvm-options" in json.loads(done.stdout)["message"]) == (1, True)
    log = world.folder / "gc.log"
    done = world.command("sync", "--json", "-d", "empty", DENODO_JVM_OPTIONS=f"-Xmx200m -Xlog:gc:file={log}")
    assert (json.loads(done.stdout)["status"], log.exists()) == ("synced", True)


def test_nested_private_views_collapse_across_databases(world):
    inputs = ["sales.orders", "sales.rates", "sales_eu.ledger", "sales_eu.orders", "sales.three_way"]
    world.database("empty")["views"] = [derived("five", *inputs)]
    world.sync()
    assert world.linked(view_name("empty", "five"), "dependencies") == sorted(view_name(*i.split(".")) for i in inputs)
    assert not [name for name in world.entities() if "/views/_" in name]
    assert world.linked(f"{PREFIX}/empty", "views") == [view_name("empty", "five")]


def row(view, dependency, kind="Select", private=False):
    cells = ("db", view, "db", dependency, kind, "1")
    return dict(zip(LABELS, cells, strict=True)) | dict.fromkeys(OPTIONAL_LABELS) | {"private_view": str(private)}


@pytest.mark.parametrize(
    ("rows", "views", "complete"),
    [
        ([row("v", "_p"), row("_p", "_p", private=True), row("_p", "a", private=True)], ["a"], True),
        ([row("v", "_p"), row("v", "a")], ["a"], False),
        ([row("v", None, "No Privileges"), row("v", "a")], ["a"], False),
        ([row("v", "dual", "Predefined Storedprocedure")], [], True),
        ([row("v", "_a"), row("_a", "b")], ["_a"], True),
    ],
    ids=["a cycle", "a private view without rows", "a hidden input", "a procedure", "a public view with an underscore"],
)
def test_odd_dependency_rows(rows, views, complete):
    inputs = Dependencies(rows).of(ViewRef("db", "v"))
    assert ([view.name for view in inputs.views], inputs.complete) == (views, complete)


@given(
    st.dictionaries(st.sampled_from("abcde"), st.sets(st.sampled_from("fghij"), min_size=1), min_size=1), st.randoms()
)
def test_inputs_survive_any_nesting_order_and_repetition_of_rows(inputs, random):
    rows = []
    for view, targets in inputs.items():
        owners = [view]
        for target in sorted(targets):
            if random.random() < 0.5:
                parent = random.choice(owners)
                owners.append(f"_{view}{len(owners)}")
                rows.append(row(parent, owners[-1], private=parent != view))
            rows.append(row(owners[-1], target, private=owners[-1] != view))
            rows.append(row(view, "far") | {"depth": str(random.randint(2, 4))})
    rows += random.choices(rows, k=5)
    random.shuffle(rows)
    found = Dependencies(rows)
    for view, targets in inputs.items():
        assert found.of(ViewRef("db", view)) == (tuple(("db", name) for name in sorted(targets)), (), True, ())


def test_the_manuals_own_rows_give_their_stated_lineage():
    example = json.loads(shared_file("reference/denodo-examples.json").read_bytes())["examples"][0]
    completed = example["guessed_completions"]
    rows = [
        {label: None if cell is None else completed.get(cell, str(cell)) for label, cell in cells.items()}
        | dict.fromkeys(example["columns_not_shown"], "customer_360")
        for cells in example["rows"]
    ]
    found = Dependencies(rows)
    assert found.of(ViewRef("customer_360", "sales_info")) == ((("customer_360", "employees"),), (), True, ())
    assert found.of(ViewRef("customer_360", "employees")).datasources == (("customer_360", "json", "Employees"),)
    columns = ColumnDependencies(rows, ViewRef("customer_360", "sales_info"), lambda _: ("first_name", "last_name"))
    origins, expression = columns.of("employee_full_name", [("customer_360", "employees")])
    assert sorted([*origin.view, origin.name] for origin in origins) == sorted(
        edge["from"] for edge in example["direct_lineage"]["columns"]
    )
    assert expression == completed["((employee..."]
