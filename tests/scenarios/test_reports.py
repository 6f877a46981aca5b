"""The reports, from the command line and the API."""

import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

from tests.scenarios.test_sources import refuse
from tests.support.api import client
from tests.support.data_map import add_term
from tests.support.paths import shared_file
from tests.support.sensitive import (
    EMAIL_CLASS,
    PROPAGATE,
    REACHED,
    TABLE,
    column,
    report,
    scan_buyer,
    sensitive_estate,
    short,
    view_over,
)
from tests.support.world import PREFIX, REPORT, command, declare_consumers, view_name

MASK = """CREATE GLOBAL_SECURITY_POLICY mask ENABLED = TRUE AUDIENCE (ANY ROLES (clerk)) ELEMENTS (ALL VIEWS)
RESTRICTION (FILTER = '' MASKING ANY (pii) WITH (REDACT));"""


@pytest.fixture
def shop(world):
    world.estate = sensitive_estate() | {"policies": [{"name": "mask", "vql": MASK}]}
    return world


def by_asset(found):
    return {short(row["asset"]): row for row in found["rows"]}


def gaps(found):
    return {(gap["asset"] and short(gap["asset"]), gap["reason"]) for gap in found["gaps"]}


def test_the_banks_email_is_exposed_unmarked_in_customer_assets(world):
    world.estate = json.loads(shared_file("estates/bank.json").read_bytes())
    world.sync()
    world.purview.calls.clear()
    row = by_asset(report(world, "exposure", "--tag", "pii"))["denodo_hol_bank.customer_assets.email"]
    views = ["bv_bank_customers", "p_customers", "iv_customer_assets", "customer_assets"]
    assert (row["marked"], row["path"]) == (False, [column(f"denodo_hol_bank.{view}.email") for view in views])
    assert not any(call.is_write for call in world.purview.calls)


def test_exposure_lists_columns_services_and_consumers_with_their_policies(shop):
    declare_consumers(shop, f"shop,contact,powerbi_dataset,{REPORT}", "shop,ids,powerbi_dataset,https://harmless")
    found = report(shop, "exposure", "--tag", "PII")
    rows = by_asset(found)
    assert rows.keys() == {*REACHED, "web/webservices/api", REPORT}
    assert {name for name, row in rows.items() if row["marked"]} == {"shop.buyer.email"}
    assert {tuple(row["policies"]) for row in rows.values()} == {("mask",)}
    assert rows["web/webservices/api"]["path"][-2:] == [
        column("web.published.address"),
        f"{PREFIX}/web/webservices/api",
    ]
    assert (found["complete"], found["gaps"]) == (True, [])
    assert by_asset(report(shop, "exposure", "--tag", "pii", "-d", "web")).keys() == {
        "web.published.address",
        "web/webservices/api",
    }


@pytest.mark.parametrize("flags", [("--classification", "MICROSOFT.PERSONAL.*"), ("--tag", EMAIL_CLASS)])
def test_exposure_starts_at_a_scanned_column_and_says_who_marked_each(shop, flags):
    scan_buyer(shop)
    shop.rules("propagate: {classifications: ['*'], stop: [{function: hash}]}")
    shop.sync()
    found = report(shop, "exposure", *flags)
    assert {name: row["markedBy"] for name, row in by_asset(found).items()} == {
        f"{TABLE}.email": "scan",
        **dict.fromkeys(REACHED - {"shop.contact.digest"}, "propagation"),
        "web/webservices/api": None,
    }
    assert "contact#digest" in found["notes"][0]


def test_exposure_lists_where_unknown_lineage_may_hide_more(shop):
    shop.view("shop", "ids")["tags"] = ["pii"]
    shop.database("shop")["views"] += [
        {"name": "copy", "kind": "materialized", "dependsOn": None, "columns": [{"name": "x"}]},
        view_over("secret", mail="shop.contact.mail"),
    ]
    shop.rules("filters: {exclude: [{view: secret}]}")
    shop.denodo.before_query = refuse("COLUMN_DEPENDENCIES")
    found = report(shop, "exposure", "--tag", "pii")
    assert not found["complete"]
    assert gaps(found) >= {
        ("shop.contact", "lineage_unknown"),
        ("shop.copy", "inputs_unknown"),
        ("shop.ids", "whole_view"),
    }
    shop.denodo.before_query = None
    assert ("shop.secret", "excluded") in gaps(report(shop, "exposure", "--tag", "pii"))


def test_what_was_not_looked_at_makes_a_report_incomplete(shop):
    assert gaps(report(shop, "exposure", "--classification", "*")) == {(None, "source_unlinked")}
    shop.rules("filters: {exclude: [{database: web}]}")
    assert gaps(report(shop, "exposure", "--tag", "pii")) == {("web", "excluded")}
    shop.grant({"shop": "metadata"})
    assert (None, "limited_rights") in gaps(report(shop, "unused"))


def test_a_report_that_lacks_a_database_says_so_and_fails(shop):
    shop.sync()
    shop.grant({"shop": "metadata"})
    found = report(shop, "unused", code=1)
    assert (found["status"], found["unreadDatabases"], ("web", "database_unread") in gaps(found)) == (
        "partial",
        ["web"],
        True,
    )


# The views of bank.vql that hold pii, with the roles whose GRANT statements reach each.
# `block_pii` masks the data for analyst and bi_analyst. analyst has no CONNECT on denodo_hol_bank_demo.
ANALYST, BI_ANALYST = ("analyst", True, "block_pii"), ("bi_analyst", True, "block_pii")
FULL_READ = ("full_read", True, "")
BANK_ACCESS = {
    "denodo_hol_bank.bv_bank_customers": {ANALYST, FULL_READ},
    "denodo_hol_bank.bank_customers": {BI_ANALYST, FULL_READ},
    "denodo_hol_bank.p_customers": {ANALYST, FULL_READ},
    "denodo_hol_bank.iv_customer_assets": {ANALYST, FULL_READ},
    "denodo_hol_bank.iv_customer_sec_risks_unified": {ANALYST, FULL_READ},
    "denodo_hol_bank.customer_assets": {ANALYST, FULL_READ},
    "denodo_hol_bank.customer_sec_risks_unified": {ANALYST, FULL_READ},
    "denodo_hol_bank_demo.bank_customers": {("analyst", False, "block_pii"), BI_ANALYST},
}


def test_access_agrees_with_the_banks_grants_and_its_policy(world):
    world.overrides["denodo.url"] = shared_file("vql/bank.vql").as_uri()
    found = report(world, "access", "--tag", "pii")
    holders = {}
    for row in found["rows"]:
        holders.setdefault(row["asset"], set()).add((row["holder"], row["canRead"], " ".join(row["policies"])))
    assert (len(holders), found["complete"]) == (47, True)
    assert holders == {name: BANK_ACCESS[short(name).rpartition(".")[0]] for name in holders}
    assert {short(name).rpartition(".")[0] for name in holders} == BANK_ACCESS.keys()


def test_a_servers_grants_are_read_by_an_administrator_and_else_called_incomplete(shop):
    grants = [
        {"database": "shop", "privileges": ["connect"]},
        {"database": "shop", "view": "contact", "privileges": ["execute"], "rows": "region = 'canary'"},
    ]
    shop.estate["roles"] = [{"name": "clerk", "grants": grants}, {"name": "senior", "roles": ["clerk"]}]
    shop.estate["users"] = [{"name": "ann", "roles": ["senior"]}, {"name": "root", "admin": True}]
    found = report(shop, "access", "--column", "shop.contact.mail")
    assert [(row["holder"], row["through"], row["policies"], len(row["restrictions"])) for row in found["rows"]] == [
        ("ann", ["senior", "clerk"], ["mask"], 1),
        ("clerk", [], ["mask"], 1),
        ("root", [], [], 0),
        ("senior", ["clerk"], ["mask"], 1),
    ]
    assert (found["complete"], "canary" in json.dumps(found)) == (True, False)
    shop.sync()
    assert "senior" not in json.dumps(shop.catalog())

    shop.grant({"shop": "metadata", "web": "metadata"})
    found = report(shop, "access", "--view", "contact")
    assert ("incomplete" in found["summary"], (None, "grants_unread") in gaps(found)) == (True, True)


def test_a_view_is_unused_unless_a_view_a_service_or_a_consumer_reads_it(shop):
    found = report(shop, "unused")
    assert (list(by_asset(found)), "Direct queries are not seen" in found["notes"][0]) == (["shop.ids"], True)
    shop.rules("filters: {exclude: [{view: secret}]}")
    shop.database("web")["views"].append(view_over("secret", id="shop.ids.id"))
    assert report(shop, "unused")["rows"] == []
    shop.drop_view("web", "secret")
    declare_consumers(shop, f"shop,ids,powerbi_dataset,{REPORT}")
    assert report(shop, "unused")["rows"] == []


def test_sources_gives_each_table_and_groups_the_misses_by_host(synced):
    synced.create("oracle_table", "oracle://erp.example.com/FIN/LEDGER")
    found = report(synced, "sources")
    assert [(row["source"], row["linked"], row["reason"]) for row in found["rows"] if "bvxa" in row["asset"]] == [
        ("ERP.FIN.ACCOUNTS", False, "not_in_catalog"),
        ("ERP.FIN.LEDGER", True, None),
    ]
    assert [(miss["host"], miss["views"]) for miss in found["missesByHost"]][:1] == [("shop.database.windows.net", 2)]
    assert "canary" not in json.dumps(found)


def test_coverage_gives_the_shares_of_each_database_and_view(shop):
    shop.view("shop", "ids")["description"] = "From Denodo"
    shop.sync()
    shop.edit(column("shop.contact.mail"), "userDescription", "From a steward")
    shop.edit(view_name("shop", "contact"), "owner", "finance")
    shop.relate("AtlasGlossarySemanticAssignment", add_term(shop.purview, "Id@G") and "Id@G", column("shop.ids.id"))
    rows = by_asset(report(shop, "coverage"))
    shares = {name: [row[key] for key in ("descriptions", "owners", "terms", "lineage")] for name, row in rows.items()}
    assert shares["shop.contact"] == [0.2, 1, 0, 1]
    assert shares["shop.ids"] == [0.5, 0, 0.5, 1]
    assert shares["shop"] == [0.181, 0.333, 0.09, 0.625]


def test_names_stay_text_in_each_format(shop):
    name = "=cmd|'/c calc'!A1 <img src=x> \x1b[2J"
    shop.view("shop", "ids")["folder"] = "/" + name
    shop.estate["roles"] = [{"name": name, "grants": [{"database": "shop", "privileges": ["connect", "execute"]}]}]
    shop.save()

    def printed(output_format):
        return command("report", "access", "--view", "ids", "--format", output_format, "--config", shop.config).stdout

    (row,) = csv.DictReader(io.StringIO(printed("csv").removeprefix("\ufeff")))
    assert (row["asset"], row["holder"], row["canRead"]) == (view_name("shop", "ids"), f"'{name}", "true")
    page = MarkdownIt("commonmark").enable("table").render(printed("markdown"))
    assert ("<img" in page, "=cmd|'/c calc'!A1 &lt;img src=x&gt;" in page) == (False, True)
    assert ("\x1b" in printed("table"), "shop.ids  =cmd" in printed("table")) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["exposure"], "invalid_request"),
        (["access", "--view", "buyer", "--tag", "pii"], "invalid_request"),
        (["access", "--view", "shop.byer"], "unknown_asset"),
        (["unused", "-d", "shoop"], "unknown_database"),
    ],
)
def test_a_wrong_question_is_refused(shop, arguments, code):
    assert report(shop, *arguments, code=2)["code"] == code


def test_the_api_gives_the_same_reports(shop):
    shop.rules(PROPAGATE)
    api, signed = client(shop, "token-for-this-test"), {"Authorization": "Bearer token-for-this-test"}
    assert api.get("/api/reports/unused").status_code == 401
    answer = api.get("/api/reports/exposure?tag=pii&database=shop&database=web", headers=signed)
    assert answer.json == report(shop, "exposure", "--tag", "pii")
    answer = api.get("/api/reports/unused?format=csv", headers=signed)
    assert (answer.mimetype, answer.headers["Report-Complete"], len(answer.text.splitlines())) == (
        "text/csv",
        "true",
        2,
    )
    for query in ("exposure", "unused?tag=pii", "unused?format=xml"):
        assert api.get(f"/api/reports/{query}", headers=signed).status_code == 400
