"""`diff` as a pull request's gate, on edits of the bank's export."""

import json
import re

import pytest

from tests.support.paths import shared_file
from tests.support.world import command

BANK = "denodo_hol_bank"


@pytest.fixture
def bank():
    return shared_file("vql/bank.vql").read_text("utf-8-sig")


@pytest.fixture
def diff(tmp_path, bank):
    """Returns the exit code and the JSON."""

    def run(new, *flags, old=bank):
        assert new != old or (tmp_path / "new.prod.properties").exists()
        (tmp_path / "old.vql").write_text(old, "utf-8")
        (tmp_path / "new.vql").write_text(new, "utf-8")
        text, done = (command("diff", "old.vql", "new.vql", *flags, *more, cwd=tmp_path) for more in ([], ["--json"]))
        assert ("No change" in text.stdout) == (json.loads(done.stdout)["status"] == "same")
        return done.returncode, json.loads(done.stdout)

    return run


def edited(text, view, old, new):
    """Replaces the first `old` after the view's CREATE."""
    start = re.search(rf"CREATE OR REPLACE (?:INTERFACE VIEW|VIEW|TABLE) {view} ", text).start()
    return text[:start] + text[start:].replace(old, new, 1)


def in_bank(bank, statement):
    return f"{bank}\nCONNECT DATABASE {BANK};\n{statement};"


def causes(found):
    return {broken["path"][1]: " ".join(broken["causes"]) for broken in found["breaks"]}


def exposures(found):
    return {(each["kind"], each["name"].removeprefix(f"{BANK}."), each["cause"]) for each in found["exposures"]}


def test_dropping_an_interface_view_or_its_column_breaks(diff, bank):
    code, found = diff(in_bank(bank, "DROP VIEW customer_assets"))
    assert (code, causes(found)) == (3, {"customer_assets": "it is removed, and it is an interface view"})
    code, found = diff(edited(bank, "customer_assets", "city:text TAGS (pii),", ""))
    assert (code, found["breaks"][0]["columns"]) == (3, ["city"])


def test_a_type_that_the_interface_does_not_declare_breaks(diff, bank):
    code, found = diff(edited(bank, "bv_bank_rates", "term:int", "term:text"))
    assert (code, causes(found)) == (3, {"bank_rates": "it declares term as int, but its implementation gives text"})


def test_narrowing_is_listed_and_breaks_a_published_column(diff, bank):
    code, found = diff(edited(bank, "bv_bank_customers", "sourcetypesize = '2147483647'", "sourcetypesize = '5'"))
    assert (code, found["changes"][0]["fields"]) == (0, {"size": {"before": 2147483647, "after": 5}})
    code, found = diff(edited(bank, "bank_customers", "sourcetypesize = '256'", "sourcetypesize = '5'"))
    assert (code, "is narrowed" in causes(found)["bank_customers"]) == (3, True)


def test_a_view_in_the_consumers_file_is_a_contract(diff, bank, tmp_path):
    (tmp_path / "consumers.csv").write_text(f"database,view,qualifiedName\n{BANK},extra,https://report\n")
    old = in_bank(bank, "CREATE VIEW extra AS SELECT term FROM bv_bank_rates")
    assert (diff(bank, old=old)[0], diff(bank, "--consumers", "consumers.csv", old=old)[0]) == (0, 3)


@pytest.mark.parametrize(
    "edit",
    [
        lambda bank: bank.replace("ENABLED = TRUE\n    AUDIENCE", "ENABLED = FALSE\n    AUDIENCE"),
        lambda bank: bank + "DROP GLOBAL_SECURITY_POLICY block_pii;",
    ],
    ids=["disabled", "removed"],
)
def test_a_policy_that_stops_working_is_listed_with_its_columns(diff, bank, edit):
    assert [diff(edit(bank), *flags)[0] for flags in ([], ["--fail-on", "changes"])] == [0, 3]
    code, found = diff(edit(bank), "--fail-on", "exposure")
    (change,) = found["changes"]
    assert (code, change["kind"], len(change["taggedColumns"])) == (3, "policy", 47)
    lost = "is no longer limited as before by the policy block_pii"
    assert exposures(found) == {("role", "analyst", lost), ("role", "bi_analyst", lost)}


def test_a_grant_on_a_view_with_tagged_data_is_listed_with_its_columns(diff, bank):
    code, found = diff(f"{bank}ALTER ROLE analyst GRANT WRITE ON {BANK}.p_customers;", "--fail-on", "changes")
    (change,) = found["changes"]
    assert (code, change["fields"]["privileges"]["after"]) == (3, ["EXECUTE", "METADATA", "WRITE"])
    assert f"{BANK}.p_customers.email" in change["taggedColumns"]
    assert exposures(found) == {("role", "analyst", "can now change its view")}


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (
            "CREATE VIEW leak AS SELECT upper(email) AS e FROM customer_assets",
            {("column", "leak.e", "gets it, and is not tagged"), ("role", "full_read", "can now read it")},
        ),
        (
            "CREATE REST WEBSERVICE api RESOURCES (VIEW p_customers FIELDS (email))",
            {("web service", "api", "publishes it")},
        ),
        ("CREATE USER eve 'canary' GRANT ROLE bi_analyst", {("user", "eve", "can now read it")}),
        (
            f"ALTER TAG pii ADD_TO (VIEWS () COLUMNS ()) REMOVE_FROM (VIEWS () COLUMNS ({BANK}.p_customers.city))",
            {("column", "p_customers.city", "has lost its tag")},
        ),
        (
            f"ALTER TAG pii ADD_TO (VIEWS () COLUMNS ({BANK}.bv_bank_rates.term)) REMOVE_FROM (VIEWS () COLUMNS ())",
            set(),
        ),
        ("CREATE VIEW fine AS SELECT customer_id FROM bv_bank_customers WHERE email = 'a'", set()),
        (f"ALTER ROLE analyst GRANT EXECUTE ON {BANK}.bank_rates", set()),
    ],
)
def test_fail_on_exposure_fails_just_when_tagged_data_goes_further(diff, bank, statement, expected):
    code, found = diff(in_bank(bank, statement), "--fail-on", "exposure")
    assert (code, exposures(found), found["notCompared"]) == (3 if expected else 0, expected, [])
    assert "canary" not in json.dumps(found)


def test_the_rules_and_a_named_tag_narrow_what_counts_as_exposure(diff, bank, tmp_path):
    (tmp_path / "rules.yaml").write_text("propagate: {tags: [pii], stop: [{function: hash}]}")
    new = in_bank(bank, "CREATE VIEW hashed AS SELECT hash(email) AS e FROM customer_assets")
    flag_sets = [], ["--rules", "rules.yaml"], ["--tag", "trusted"], ["--tag", "pi"]
    assert [diff(new, "--fail-on", "exposure", *flags)[0] for flags in flag_sets] == [3, 0, 0, 2]


def test_each_environments_address_is_compared(diff, bank, tmp_path):
    old = re.sub(r"DATABASEURI = 'jdbc:postgresql[^']*'", "DATABASEURI = ${uri}", bank, count=1)
    for side, hosts in (("old", ("dev", "test", "prod")), ("new", ("dev", "test", "dev"))):
        for environment, host in zip(("dev", "test", "prod"), hosts, strict=True):
            (tmp_path / f"{side}.{environment}.properties").write_text(f"uri=jdbc:postgresql://{host}/bank")
    address = {"address": {"before": "postgresql://prod/bank", "after": "postgresql://dev/bank"}}
    code, found = diff(old, "--fail-on", "changes", old=old)
    assert (code, [(change["environment"], change["fields"]) for change in found["changes"]]) == (
        3,
        [("prod", address)],
    )
    assert diff(old, "--environment", "test", old=old)[1]["status"] == "same"
    assert diff(old, "--environment", "prd", old=old)[0] == 2
    (tmp_path / "new.test.properties").write_text("uri=jdbc:postgresql://test/bank?sslmode=disable")
    assert diff(old, "--environment", "test", old=old)[1]["status"] == "incomplete"
    files = "--old-properties", "old.prod.properties", "--new-properties", "new.prod.properties"
    assert diff(old, *files, old=old)[1]["changes"][0]["fields"] == address


def test_a_placeholder_without_a_value_is_not_called_unchanged(diff, bank):
    old = re.sub(r"DATABASEURI = 'jdbc:postgresql[^']*'", "DATABASEURI = ${uri}", bank, count=1)
    code, found = diff(old + "\n", "--fail-on", "changes", old=old)
    assert (code, found["status"], "placeholder" in found["notCompared"][0]["message"]) == (1, "incomplete", True)


def test_a_folder_that_is_never_made_is_reported(diff, bank):
    code, found = diff(bank.replace("REPLACE FOLDER '/3 - business entities'", "REPLACE FOLDER '/3 - entities'", 1))
    assert (code, list(causes(found))) == (3, ["/3 - business entities"])
    assert [(change["action"], change["kind"]) for change in found["changes"]] == [
        ("removed", "folder"),
        ("added", "folder"),
    ]


def test_a_statement_that_diff_does_not_model_is_not_called_unchanged(diff, bank):
    code, found = diff(in_bank(bank, "ALTER VIEW iv_customer_assets CACHE FULL; CREATE MAP SIMPLE m ('k' = 'canary')"))
    assert (code, found["status"], len(found["notCompared"]), "canary" in json.dumps(found)) == (
        0,
        "incomplete",
        2,
        False,
    )


def test_another_layout_of_the_same_statements_is_no_change(diff, bank):
    new = bank.replace("CREATE OR REPLACE TABLE", "/* base */ create  table").replace("[380, 50,", "[1, 2,")
    assert diff(new, "--fail-on", "changes") == (0, diff(bank + "\n")[1])
