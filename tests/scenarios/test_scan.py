"""`scan` on a real PostgreSQL, with all else that works for Denodo."""

import json
import socket

import pytest

from bridge.config.jasypt import KEY_NAME
from bridge.config.sources import read_sources
from bridge.config.values import Values
from bridge.model.errors import SettingsError
from bridge.sandbox.purview import Reply
from bridge.sources.jdbc.metadata import Metadata
from tests.support.curated import beside, carry_over, facts, listed, load, purge_from, save, without_notes
from tests.support.databases import PASSWORD, make_shop
from tests.support.scans import assert_scan_settled, publish_customers, scan_source, table_name, use
from tests.support.service import serving, wait_for
from tests.support.world import PREFIX, codes, command, view_name, warnings_about

BASE_VIEW = view_name("shop", "bv") + "/lineage"


@pytest.fixture
def shop(world, postgresql):
    use(world, database := make_shop(postgresql))
    return database


def tables(world):
    return sorted(
        entity["attributes"]["name_path"] for entity in world.purview.entities() if entity["typeName"] == "rdbms_table"
    )


@pytest.mark.parametrize(
    ("setting", "value", "code", "cause"),
    [
        ("password", "wrong-password", "source_unreachable", "password authentication failed"),
        ("url", "jdbc:postgresql://127.0.0.1:{closed}/shop?password=hunter2", "source_unreachable", "refused"),
        ("url", "jdbc:mariadb://127.0.0.1:{closed}/shop", "source_driver_missing", "no driver there takes"),
        ("driver-path", "nowhere", "source_driver_missing", "there is no jar"),
        ("driver-class-name", "com.example.Driver", "source_driver_missing", "no jar has the class"),
    ],
)
def test_a_source_that_cannot_be_read_gives_its_cause_and_writes_nothing(world, shop, setting, value, code, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        world.overrides[f"source.erp.{setting}"] = value.format(closed=closed.getsockname()[1])
        reply = scan_source(world, expect="failed")
    assert (reply["code"], cause in reply["message"], world.writes) == (code, True, 0), reply["message"]
    assert not any(secret in reply["message"] for secret in (PASSWORD, "hunter2", "wrong-password"))


def test_allow_lists_choose_and_what_they_later_exclude_stays_until_pruned(world, shop):
    shop.run("CREATE SCHEMA hr", "CREATE TABLE hr.staff (id int)", "CREATE SCHEMA h_", "CREATE TABLE h_.other (id int)")
    world.overrides |= {"source.erp.schemas": "h?, public", "source.erp.tables": "hr.*, mails, other"}
    scan_source(world)
    assert tables(world) == ["h_.other", "hr.staff", "public.mails"]
    world.overrides["source.erp.tables"] = "mails, staff"
    assert len(scan_source(world, forceDeletion=True)["retainedAssets"]) == 2
    assert scan_source(world, forceDeletion=True, prune=True, expect="halted")["code"] == "database_emptied"
    scan_source(world, forceDeletion=True, prune=True, dropDatabases=["h_"])
    assert tables(world) == ["hr.staff", "public.mails"]


def test_a_scan_of_one_schema_leaves_the_others_and_keeps_a_key_into_them(world, shop):
    shop.run("CREATE SCHEMA hr", """CREATE TABLE hr.staff (line int CONSTRAINT k REFERENCES "Order Lines")""")
    scan_source(world)
    before = world.catalog()
    shop.run("DROP VIEW mails")
    scan_source(world, "hr")
    assert (world.writes, world.catalog()) == (0, before)
    assert scan_source(world, "hrr", expect="rejected")["code"] == "unknown_database"


def test_a_driver_that_hides_what_is_not_granted_proves_nothing(world, shop):
    world.overrides["source.erp.url"] += "?hideUnprivilegedObjects=true"
    scan_source(world)
    shop.run("REVOKE ALL ON mails FROM reader")
    assert scan_source(world, forceDeletion=True, expect="halted")["code"] == "deletion_unproven"


def test_another_database_does_not_take_a_sources_place(world, shop):
    scan_source(world)
    world.overrides |= make_shop(shop).settings()
    assert scan_source(world, expect="halted")["code"] == "server_changed"
    scan_source(world, rebind=True)
    assert_scan_settled(world)


def test_a_table_that_purview_has_scanned_gets_no_twin_and_is_linked(world, shop):
    scanned = f"postgresql://servers/127.0.0.1:{shop.port}/dbs/{shop.name}/schemas/public/tables/customers"
    world.create("postgresql_table", scanned)
    publish_customers(world, shop)
    assert list(warnings_about(scan_source(world), "already_scanned")) == [f"{PREFIX}/@erp.public"]
    world.sync()
    assert ("public.customers" in tables(world), world.linked(BASE_VIEW, "inputs")) == (False, [scanned])
    assert_scan_settled(world)


def test_a_case_twin_of_a_table_that_purview_has_scanned_gets_its_own_asset(world, shop):
    world.quirks(world.purview, names_ignore_case=True)
    world.create(
        "postgresql_table",
        f"postgresql://servers/127.0.0.1:{shop.port}/dbs/{shop.name}/schemas/public/tables/customers",
    )
    scan_source(world)
    assert [name for name in tables(world) if name.lower() == "public.customers"] == ["public.Customers"]


def test_a_forbidden_look_up_holds_back_only_new_tables(world, shop):
    scan_source(world)
    world.purview.before_call = lambda call: Reply(403) if "postgresql_" in call.path else None
    shop.run("ALTER TABLE customers ADD note text", "CREATE TABLE later (id int)")
    reply = scan_source(world, prune=True, forceDeletion=True)
    assert (reply["columns"]["created"], reply["deletedAssets"], codes(reply)) == (1, [], {"scan_unchecked"})


def test_only_used_prunes_nothing_while_a_base_views_query_is_not_understood(world, shop):
    publish_customers(world, shop)
    scan_source(world)
    world.view("shop", "bv")["source"] = {"sql": "select <<< ("}
    world.overrides["source.erp.only-used"] = "true"
    assert scan_source(world, prune=True, forceDeletion=True, expect="failed")["code"] == "usage_unknown"
    assert "usage_unknown" in codes(scan_source(world))


def test_a_key_into_a_case_twin_in_an_unread_schema_is_linked_to_that_twin(world, shop):
    shop.run('ALTER TABLE "Customers" ADD PRIMARY KEY (legacy)')
    scan_source(world)
    shop.run("CREATE SCHEMA hr", 'CREATE TABLE hr.staff (id int CONSTRAINT old REFERENCES "Customers")')
    scan_source(world, "hr")
    key = f"{PREFIX}/@erp.hr/tables/staff/foreign-keys/old"
    assert world.linked(key, "references_table") == [table_name(shop, "Customers") + "@2"]
    assert_scan_settled(world)


def test_an_index_with_a_condition_is_not_called_unique(world, shop):
    shop.run("CREATE UNIQUE INDEX partly ON customers (region) WHERE id > 0")
    scan_source(world)
    assert world.entity(f"{table_name(shop, 'customers')}/indexes/partly")["attributes"]["isUnique"] is False


def test_a_password_before_the_host_is_in_no_message(world, mariadb):
    use(world, mariadb.new_database())
    world.overrides["source.erp.url"] = f"jdbc:mariadb://reader:hunter2@127.0.0.1:{mariadb.port}/{mariadb.name}"
    assert "hunter2" not in scan_source(world, expect="failed")["message"]


def test_a_default_that_the_driver_gives_without_quotes_is_hidden(world, mariadb, monkeypatch):
    use(world, shop := mariadb.new_database())
    shop.run("CREATE TABLE keys_ (salt varchar(9) DEFAULT 'salt-1234', tries int DEFAULT 3)")
    columns = Metadata.columns

    def as_mysql_does(metadata, schema):
        metadata.product = "MySQL"
        return [row | {"column_def": row["column_def"].strip("'")} for row in columns(metadata, schema)]

    monkeypatch.setattr(Metadata, "columns", as_mysql_does)
    scan_source(world)
    defaults = [world.attribute(f"{table_name(shop, 'keys_')}#{name}", "default_value") for name in ("salt", "tries")]
    assert defaults == ["'***'", "3"]


@pytest.mark.parametrize("ignores_case", [False, True])
@pytest.mark.parametrize(("table", "ending"), [("customers", ""), ("Customers", "@2")])
def test_only_used_scans_just_the_table_that_a_base_view_reads(world, shop, table, ending, ignores_case):
    world.quirks(world.purview, names_ignore_case=ignores_case)
    publish_customers(world, shop, table)
    world.overrides["source.erp.only-used"] = "true"
    scan_source(world)
    world.sync()
    assert (tables(world), world.linked(BASE_VIEW, "inputs")) == (
        [f"public.{table}"],
        [table_name(shop, table) + ending],
    )


def test_a_dropped_table_shows_its_impact_and_its_restore_is_linked_as_before(world, shop):
    publish_customers(world, shop, "mails")
    scan_source(world)
    world.sync()
    before = without_notes(facts(save(world)))
    shop.run("DROP VIEW mails")
    assert view_name("shop", "published") in scan_source(world, expect="halted")["impact"][0]["downstream"]
    world.restore(scan_source(world, forceDeletion=True)["runId"])
    assert without_notes(facts(save(world))) == before


def test_rules_and_collections_apply(world, shop):
    world.rules(
        "rules: [{match: {kind: table, database: erp.*, name: mails}, attributes: {Bridge.Team: '{database}'}}]"
    )
    world.overrides["bridge.environment"] = "prod"
    scan_source(world, collectionId="Finance")
    shop.run("CREATE SCHEMA hr", "CREATE TABLE hr.staff (id int)")
    scan_source(world)
    catalog = world.catalog()
    assert catalog[table_name(shop, "mails")]["businessAttributes"] == {"Bridge": {"Team": "erp.public"}}
    assert len({(content["collection"], *content["labels"]) for content in catalog.values()}) == 1
    assert warnings_about(world.sync(), "rule_unmatched") == {}
    world.rules("rules: []")
    scan_source(world)
    assert "businessAttributes" not in world.catalog()[table_name(shop, "mails")]


@pytest.mark.parametrize("atlas", [False, True])
def test_a_snapshot_takes_scanned_tables_along(world, shop, atlas):
    publish_customers(world, shop)
    scan_source(world)
    world.sync()
    world.api("PUT", f"/atlas/v2/entity/guid/{world.guids()[table_name(shop, 'customers')]}/labels", ["gold"])
    with beside(world, "other", atlas=atlas) as other:
        other.use_route("jdbc")
        assert listed(load(other, save(world))) == []
        assert facts(save(world)) <= facts(save(other))
        assert_scan_settled(other)
        other.assert_settled()


def test_carry_and_purge_work_on_a_source(world, shop):
    scan_source(world)
    world.sync()
    world.edit(table_name(shop, "customers") + "#E-Mail", "owner", "finance")
    assert carry_over(world, "@erp.public/tables/customers", "@erp.public/tables/mails").updated == [
        table_name(shop, "mails") + "#E-Mail"
    ]
    before = set(world.entities())
    run = purge_from(world, "@erp", is_forced=True).run_id
    assert set(world.entities()) == {name for name in before if "/@erp" not in name}
    world.restore(run)
    assert set(world.entities()) == before


def test_the_command_the_history_and_doctor(world, shop):
    defines = [f"-D{key}={value}" for key, value in world.overrides.items()]
    planned = world.command("scan", "erp", "--dry-run", *defines).stdout
    assert "+ table        @erp.public.Order Lines  (4 columns)" in planned
    assert json.loads(world.command("scan", "erp", "--json", *defines).stdout)["tables"]["created"] == 5
    assert "erp: *" in world.command("runs", *defines).stdout
    assert world.command("scan", "epr", *defines).returncode == 2
    assert "PostgreSQL shows 5 tables in 1 schema" in " ".join(world.command("doctor", *defines).stdout.split())


@pytest.mark.slow
def test_the_schedule_and_the_api_scan(world, shop):
    schedule = {"schedule.cron.erp": "* * * * * *", "schedule.request.erp": '{"source": "erp"}'}
    with serving(world, **world.overrides, **schedule) as served:
        wait_for(lambda: table_name(shop, "mails") + "#E-Mail" in world.entities())
        reply = served.call("POST", "/api/sync", json={"source": "erp", "dryRun": True}).json()
    assert (reply["status"], "tables" in reply) == ("planned", True)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("jdbc:postgresql://db.example.com/shop", {"sslmode": "verify-full"}),
        ("jdbc:mariadb://db.example.com/shop", {"sslMode": "verify-full", "useSsl": "true"}),
        ("jdbc:sqlserver://db.example.com;databaseName=shop", {"encrypt": "true", "trustServerCertificate": "false"}),
        ("jdbc:oracle:thin:@tcps://db.example.com:2484/shop", {}),
        ("jdbc:postgresql://db.example.com/shop?sslmode=require", "weakens TLS"),
        ("jdbc:sqlserver://db.example.com;trustServerCertificate=true", "weakens TLS"),
        ("jdbc:sqlserver://db.example.com; encrypt = false", "weakens TLS"),
        ("jdbc:mariadb://address=(host=db.example.com)(sslMode=disable)/shop", "weakens TLS"),
        ("jdbc:postgresql://localhost:5432,db.example.com/shop", {"sslmode": "verify-full"}),
        ("jdbc:jtds:sqlserver://db.example.com/shop", "does not ask for TLS"),
        ("jdbc:oracle:thin:@db.example.com:1521/shop", "does not ask for TLS"),
        ("postgresql://db.example.com/shop", "must be a JDBC URL"),
    ],
)
def test_beyond_loopback_a_password_needs_verified_tls(world, url, expected):
    world.overrides["source.erp.url"] = url
    if isinstance(expected, str):
        with pytest.raises(SettingsError, match=expected):
            world.settings()
    else:
        assert expected.items() <= world.settings().sources["erp"].properties.items()


def test_a_sources_password_may_be_encrypted_or_in_a_variable_and_other_variables_are_ignored(world):
    encrypted = command("encrypt", "hunter2", f"-D{KEY_NAME}=key").stdout.strip()
    variables = {"SOURCE_MY_DB_PASSWORD": encrypted, KEY_NAME: "key", "SOURCE_REPO_URL": "https://git.example.com"}
    values = Values(world.config, {"source.my-db.url": "jdbc:postgresql://localhost/shop"}, environ=variables)
    sources = read_sources(values)
    values.check()
    assert {name: source.properties for name, source in sources.items()} == {"my-db": {"password": "hunter2"}}
