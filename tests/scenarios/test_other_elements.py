"""Web services, stored procedures, policies, remote tables and summaries, from a server and from its export."""

import json

import pytest

from tests.support.world import PREFIX, REPORT, codes, command, declare_consumers, derived, view_name

SERVICE, PROCEDURE, POLICY = (
    f"{PREFIX}/shop/{name}" for name in ("webservices/api", "procedures/rate", "policies/hide")
)
BUYER, TABLE = view_name("shop", "buyer"), "postgresql://servers/db:5432/dbs/erp/schemas/s/tables/by_city"
STATEMENTS = {
    "erp": "CREATE DATASOURCE JDBC erp DATABASEURI = 'jdbc:postgresql://db/erp';",
    "buyer": "CREATE TABLE buyer I18N us (id:text, city:text, email:text TAGS (pii));",
    "rate": "CREATE VQL PROCEDURE rate (id IN VARCHAR, score OUT VARCHAR) AS (n INT;) BEGIN n := 'canary'; END;",
    "rated": "CREATE VIEW rated AS SELECT score FROM rate();",
    "copy": "CREATE WRAPPER JDBC copy DATASOURCENAME = erp SCHEMANAME = 's' RELATIONNAME = 'copy';"
    "CREATE TABLE copy I18N us (city:text) ADD SEARCHMETHOD m (WRAPPER (jdbc copy)) "
    "DATA_LOAD_QUERY = 'SELECT city FROM buyer WHERE id <> ''canary'' ';",
    "by_city": "CREATE WRAPPER JDBC by_city DATASOURCENAME = erp SCHEMANAME = 's' RELATIONNAME = 'by_city' "
    "OUTPUTSCHEMA (city = 'town');"
    "CREATE SUMMARY VIEW by_city (city:text) ADD SEARCHMETHOD m (WRAPPER (jdbc by_city)) AS SELECT city FROM buyer;",
    "api": "CREATE REST WEBSERVICE api AUTHENTICATION (BASIC USER 'u' PASSWORD 'canary') "
    "RESOURCES (VIEW buyer FIELDS (id : 'text', email : 'text'));",
    "hide": "CREATE GLOBAL_SECURITY_POLICY hide ENABLED = TRUE AUDIENCE (ANY ROLES (analyst)) ELEMENTS (ALL VIEWS) "
    "RESTRICTION (FILTER = 'key = ''canary'' ' MASKING ANY (pii) WITH (REDACT));",
    "other": "CREATE GLOBAL_SECURITY_POLICY other ELEMENTS (VIEW_DATABASES (hr) ALL VIEWS) RESTRICTION (DENY);",
}


def export_text(*without):
    return "CREATE DATABASE shop; CONNECT DATABASE shop;\n" + "\n".join(
        text for name, text in STATEMENTS.items() if name not in without
    )


def estate(*without):
    columns = [{"name": "id"}, {"name": "city"}, {"name": "email", "tags": ["pii"]}]
    table = {"datasource": {"name": "erp"}, "source": {"schema": "s", "table": "copy"}}
    views = [
        {"name": "buyer", "kind": "base", "columns": columns},
        derived("rated", columns=["score"], calls=[] if "rate" in without else [["shop", "rate"]]),
        {"name": "copy", "kind": "base", "columns": [{"name": "city"}], **table},
        derived("by_city", columns=["city"], kind="summary"),
    ]
    elements = {
        "datasources": [{"name": "erp", "kind": "jdbc", "uri": "jdbc:postgresql://db/erp"}],
        "views": [view | {"vql": STATEMENTS[view["name"]]} for view in views],
        "webservices": [{"name": "api", "columns": [["shop", "buyer", "id"], ["shop", "buyer", "email"]]}],
        "procedures": [{"name": "rate", "parameters": [["id", "IN", "text"], ["score", "OUT", "text"]]}],
    }
    kept = {key: [each for each in group if each["name"] not in without] for key, group in elements.items()}
    policies = [{"name": name, "vql": STATEMENTS[name]} for name in ("hide", "other") if name not in without]
    return {"databases": [{"name": "shop", **kept}], "policies": policies}


def sync(world, source, *without, **request):
    world.overrides.pop("denodo.url", None)
    if source == "server":
        world.estate = estate(*without)
        return world.sync(**request)
    (world.folder / "shop.vql").write_text(export_text(*without))
    world.overrides["denodo.url"] = f"file:{world.folder / 'shop.vql'}"
    return world.sync(exportComplete=True, **request)


def assert_all_is_linked(world):
    assert world.linked(f"{BUYER}/consumers", "outputs") == [SERVICE]
    assert world.linked(view_name("shop", "rated/lineage"), "inputs") == [PROCEDURE]
    assert world.attribute(PROCEDURE, "parameters") == "id IN text, score OUT text"
    assert (world.linked(POLICY, "mayRestrictViews"), world.linked(POLICY, "mayRestrictColumns")) == (
        [BUYER],
        [f"{BUYER}#email"],
    )
    described = [world.attribute(POLICY, name) for name in ("state", "audience", "restriction")]
    assert described == ["enabled", "any roles: analyst", "mask"]
    assert world.column_edges() == sorted(
        [
            *((BUYER, "city", view_name("shop", view), "city") for view in ("by_city", "copy")),
            *((BUYER, name, SERVICE, name) for name in ("id", "email")),
            (view_name("shop", "by_city"), "city", TABLE, "town"),
        ]
    )
    assert "canary" not in json.dumps(world.purview.entities())


@pytest.fixture
def shop(world):
    world.create("postgresql_table", TABLE)
    return world


SOURCES = pytest.mark.parametrize("source", ["server", "export"])


@SOURCES
def test_each_element_is_linked_and_settles(shop, source):
    reply = sync(shop, source)
    assert [reply[kind]["created"] for kind in ("webservices", "procedures", "policies")] == [1, 1, 1]
    assert codes(reply) <= {"columns_unread"}
    assert_all_is_linked(shop)
    sync(shop, source)
    assert shop.writes == 0


def test_a_server_and_its_export_agree(shop):
    sync(shop, "server")
    sync(shop, "export", rebind=True)
    sync(shop, "server")
    for source in ("export", "server"):
        sync(shop, source)
        assert shop.writes == 0
    assert_all_is_linked(shop)


@SOURCES
def test_they_go_without_force_and_can_be_restored(shop, source):
    sync(shop, source)
    reply = sync(shop, source, "api", "rate", "hide")
    assert {SERVICE, PROCEDURE, POLICY, f"{BUYER}/consumers"} <= set(reply["deletedAssets"])
    assert shop.restore(reply["runId"]).warnings == []
    sync(shop, source)
    assert_all_is_linked(shop)


@pytest.mark.many_cases
@pytest.mark.parametrize(("name", "asset"), [("api", SERVICE), ("rate", PROCEDURE), ("hide", POLICY)])
def test_a_curated_one_needs_force(shop, name, asset):
    sync(shop, "server")
    shop.edit(asset, "userDescription", "A steward's words")
    assert sync(shop, "server", name, expect="halted")["obsoleteAssets"] == [asset]
    assert asset in sync(shop, "server", name, forceDeletion=True)["deletedAssets"]


@pytest.mark.many_cases
@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("GET_CATALOG_METADATA_WS", "webservices_unread"),
        ("GET_PROCEDURE_COLUMNS", "procedures_unread"),
        ("LIST GLOBAL_SECURITY_POLICIES", "policies_unread"),
        ("DESC VQL GLOBAL_SECURITY_POLICY", "policies_unread"),
        ("DESC VQL VIEW", "link_kept"),
    ],
)
def test_an_account_that_cannot_read_them_gets_one_warning_and_loses_nothing(shop, call, code):
    sync(shop, "server")
    shop.quirks(shop.denodo, refused_calls=frozenset({call}))
    reply = sync(shop, "server", full=True, forceDeletion=True)
    found = [warning["code"] for warning in reply["warnings"] if warning["code"] != "source_not_found"]
    assert (found, reply["deletedAssets"]) == ([code], [])
    assert_all_is_linked(shop)


def test_a_policy_that_only_an_administrator_sees_stays(shop):
    sync(shop, "server")
    shop.grant({"shop": "metadata"})
    shop.quirks(shop.denodo, policies_need_admin=True)
    assert sync(shop, "server", forceDeletion=True)["deletedAssets"] == []
    assert_all_is_linked(shop)


def test_a_policy_follows_its_tag(shop):
    sync(shop, "server")
    columns = shop.view("shop", "buyer")["columns"]
    columns[1]["tags"], columns[2]["tags"] = ["pii"], []
    shop.sync()
    assert shop.linked(POLICY, "mayRestrictColumns") == [f"{BUYER}#city"]


def test_a_report_and_a_service_share_the_process_and_go_separately(shop):
    shop.create("powerbi_dataset", REPORT)
    declare_consumers(shop, f"shop,buyer,,{REPORT}")
    sync(shop, "server")
    assert shop.linked(f"{BUYER}/consumers", "outputs") == [SERVICE, REPORT]
    found = json.loads(shop.command("lineage", "shop", "buyer", "city", "--direction", "downstream", "--json").stdout)
    assert {node["id"] for node in found["nodes"] if node["database"] is None} == {REPORT, f"{TABLE}#town"}
    del shop.overrides["lineage.consumers"]
    sync(shop, "server", "api")
    assert shop.linked(f"{BUYER}/consumers", "outputs") == [REPORT]
    assert SERVICE not in {sink for _, _, sink, _ in shop.column_edges()}


SOAP = """CREATE SOAP WEBSERVICE soap OUTPUT (STYLE DOCUMENT) OPERATION 'get' (TYPE SELECT SCHEMA VIEW 'buyer'
    VQL = 'SELECT * FROM buyer WHEREEXPRESSION' INPUTS 'in' ('key' 'id' : 'text' '=' OBL ORDERBY 'sort' 'sort' '=')
    OUTPUT 'rows' : ARRAY OF ('row' : REGISTER OF ('city' : 'text')));"""
ASSOCIATION = "CREATE ASSOCIATION lives ENDPOINT a buyer (1) ENDPOINT b by_city (1) ADD MAPPING email = city;"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (", email:text TAGS (pii)", "", {"view buyer", "association lives", "web service api"}),
        ("(id:text, city", "(city", {"view buyer", "view copy", "web service api", "web service soap"}),
        (
            "id:text, city:text,",
            "id:text,",
            {"view buyer", "view copy", "view by_city", "association lives", "web service soap"},
        ),
        (STATEMENTS["rate"], "", {"view rated"}),
        (STATEMENTS["api"], "", {"web service api"}),
        ("email : 'text'", "nope : 'text'", {"web service api"}),
        ("(VIEW buyer", "(VIEW nope", {"web service api"}),
        (
            ASSOCIATION,
            "ALTER REST WEBSERVICE api RENAME api2; ALTER TABLE buyer (DROP COLUMN email);",
            {"view buyer", "web service api", "web service api2"},
        ),
        ("n := 'canary'; END;", "END FOLDER = '/f'; DROP TABLE copy;", set()),
    ],
)
def test_diff_finds_the_associations_and_services_that_break(tmp_path, old, new, expected):
    text = export_text() + SOAP + ASSOCIATION
    (tmp_path / "old.vql").write_text(text)
    (tmp_path / "new.vql").write_text(text.replace(old, new))
    found = json.loads(command("diff", tmp_path / "old.vql", tmp_path / "new.vql", "--json").stdout)
    assert ({f"{each['kind']} {each['path'][1]}" for each in found["breaks"]}, found["unread"]) == (expected, [])
    assert found["changes"]
