"""`doctor` names each cause, writes nothing, and its probe tells what the catalog really does."""

import json
import socket
import threading

import pytest

from bridge.config.values import Values
from bridge.model.errors import Stopped
from bridge.model.request import parse_request
from bridge.operations.doctor.checkup import checkup
from bridge.operations.doctor.probe import probe
from bridge.sandbox.denodo import VqlError
from bridge.sandbox.purview import DropConnection, Reply
from bridge.sandbox.purview.tls import server_context
from tests.support.world import is_upsert, once, raises

FORBIDDEN = Reply(403, {"error": {"code": "Unauthorized", "message": "Not authorized to access account"}})


def doctor(world, *arguments, code):
    done = world.command("doctor", "--json", *arguments)
    assert done.returncode == code, done.stdout + done.stderr
    assert not any(
        secret in done.stdout + done.stderr for secret in (world.denodo.password, world.purview.client_secret)
    )
    return json.loads(done.stdout)


def with_status(reply, status):
    checks = [check for check in reply["checks"] if check["status"] == status]
    assert all(check["remedy"] for check in checks if status == "failed")
    return [f"{check['step']}: {check['message']} {check['remedy']}" for check in checks]


def test_a_good_set_up_passes_and_nothing_is_written(routed):
    routed.sync()
    routed.purview.calls.clear()
    files = {file: file.stat().st_mtime_ns for file in (routed.folder / "var").rglob("*")}
    reply = doctor(routed, "--collection", "Denodo", code=0)
    assert {check["status"] for check in reply["checks"]} == {"ok"}, reply
    steps = {check["step"] for check in reply["checks"]}
    assert {"Denodo version", 'Procedures in "sales"', "Azure sign-in", "Collection", "Types", "Purview TLS"} < steps
    assert ("Java and driver" in steps) == ("jdbc:" in routed.config.read_text())
    assert not any(call.is_write for call in routed.purview.calls)
    assert {file: file.stat().st_mtime_ns for file in (routed.folder / "var").rglob("*")} == files


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["-Ddenodo.password=wrong"], 1, ["Denodo sign-in", "password is incorrect", "denodo.password"]),
        (["-Dpurview.client.secret=nope"], 1, ["Azure sign-in", "Correct purview.client.secret"]),
        (["-Ddenodo.url=jdbc:denodo://127.0.0.1:{closed}/admin"], 2, ["holds no jar", "Put Denodo's JDBC driver"]),
        (["-Ddenodo.url=postgresql://127.0.0.1:{closed}/admin"], 1, ["Denodo network", "unreachable", "firewall"]),
        (["-Dpurview.endpoint=https://127.0.0.1:{closed}"], 1, ["Purview network", "unreachable", "purview.endpoint"]),
        (["-Dpurview.ca-file=other.pem"], 1, ["Purview TLS", "CERTIFICATE_VERIFY_FAILED", "purview.ca-file"]),
        (["--collection", "Finanse"], 1, ["Collection", 'no collection "Finanse"', 'Did you mean "Finance"']),
        (["--database", "sails"], 1, ['Database "sails"', "does not list it", 'Did you mean "sales"']),
        (["-Dbridge.state-dir=estate.json/var"], 1, ["State folder", "cannot be written"]),
    ],
)
@pytest.mark.many_cases
def test_each_fault_is_the_one_failure_and_has_a_remedy(world, arguments, code, words):
    server_context(world.folder / "other.pem")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        reply = doctor(world, *(word.format(closed=closed.getsockname()[1]) for word in arguments), code=code)
    (failure,) = with_status(reply, "failed")
    assert [word for word in words if word not in failure] == [], failure
    # The other side is still checked.
    assert any("sign-in" in passed for passed in with_status(reply, "ok"))


def test_a_jar_without_the_driver_is_named(world):
    world.use_route("jdbc")
    (failure,) = with_status(doctor(world, "-Ddenodo.driver-class-name=com.denodo.vdp.jdbc.Driver", code=1), "failed")
    assert failure.startswith("Java and driver: The class com.denodo.vdp.jdbc.Driver is not in")


def test_a_missing_role_is_named(world):
    world.purview.before_call = lambda call: FORBIDDEN
    (failure,) = with_status(doctor(world, code=1), "failed")
    assert failure.startswith("Purview role")
    assert "Data Curator" in failure


def test_a_role_that_only_reads_is_found_by_the_probe(synced):
    synced.purview.before_call = lambda call: FORBIDDEN if call.is_write else None
    (failure,) = with_status(doctor(synced, "--probe", code=1), "failed")
    assert failure.startswith("Purview role")
    assert "Data Curator" in failure


def test_each_missing_grant_is_printed_as_a_statement(synced):
    synced.grant({"sales": "metadata", "sales_eu": ["ledger"]})
    synced.quirks(synced.denodo, desc_wrapper_needs_admin=True)
    reply = doctor(synced, "-d", "sales", "-d", "sales_eu", "-d", "empty", code=1)
    remedies = {check["step"]: check["remedy"] for check in reply["checks"] if check["step"].startswith("Database")}
    assert {step: remedy.rpartition(": ")[2] for step, remedy in remedies.items()} == {
        'Database "empty"': "ALTER USER bridge GRANT CONNECT, METADATA ON empty;",
        'Database "sales"': "ALTER USER bridge GRANT ADMIN ON sales;",
        'Database "sales_eu"': "ALTER USER bridge GRANT CONNECT, METADATA ON sales_eu;",
    }


def test_an_account_that_may_not_connect_where_the_url_points_is_told_the_grant(routed):
    routed.denodo.grants = {"sales": "metadata"}
    (failure,) = with_status(doctor(routed, code=1), "failed")
    assert failure.endswith("ALTER USER bridge GRANT CONNECT ON admin;")
    assert "ALTER USER bridge GRANT CONNECT ON admin" in routed.sync(expect="failed")["message"]


def test_a_database_that_a_sync_could_not_read_is_a_failure(world):
    world.quirks(world.denodo, refused_calls=frozenset({"GET_VIEWS"}))
    (failure,) = with_status(doctor(world, "-d", "sales", code=1), "failed")
    assert "GET_VIEWS failed" in failure


@pytest.mark.parametrize("version", [7, 8, 9])
def test_the_version_is_inferred_from_the_result_columns(world, version):
    world.quirks(world.denodo, version=version)
    (check,) = (check for check in doctor(world, code=0)["checks"] if check["step"] == "Denodo version")
    assert f"Denodo {version}" in check["message"]


def test_missing_settings_are_a_finding(world):
    world.config.unlink()
    assert with_status(doctor(world, code=2), "failed")[0].startswith(f"Settings: {world.config}: No such file")


def probed(world, stop=None):
    before = world.catalog()
    result = probe(world.settings().catalog, None, stop or threading.Event())
    assert world.catalog() == before
    return result


@pytest.mark.parametrize(
    ("quirk", "value", "answer"),
    [
        ("names_ignore_case", True, "one asset"),
        ("omitted_attributes_survive", False, "lost"),
        ("null_clears", False, "kept"),
        ("omitted_contacts_survive", True, "kept"),
        ("links_bump_neighbours", False, "unchanged"),
        ("columns_are_referred", False, "no"),
        ("inputs_only_under_attributes", True, "attributes"),
        ("unknown_guid_fails_bulk_get", False, "skipped"),
        ("unknown_guid_fails_delete", True, "refused with 404 ATLAS-404-00-005"),
        ("delete_cascades", False, "refused with 400 ATLAS-400-00-01A"),
        ("soft_delete", True, "still readable"),
        ("max_batch", 60, "50 accepted, 100 refused with 400 ATLAS-400-00-01A"),
    ],
)
@pytest.mark.many_cases
def test_each_unverified_behaviour_changes_just_its_own_answer(synced, quirk, value, answer):
    usual = probed(synced).answers
    synced.quirks(synced.purview, **{quirk: value})
    assert [given for question, given in probed(synced).answers.items() if given != usual[question]] == [answer]


def test_a_probe_that_is_stopped_after_a_lost_reply_still_removes_its_assets(synced, waits):
    stop = threading.Event()
    synced.purview.after_call = once(lambda call: stop.set() or raises(DropConnection)(call), is_upsert)
    assert [finding.status for finding in probed(synced, stop).findings] == ["failed", "ok"]


def test_the_probes_report_names_nothing_of_the_users(synced):
    done = synced.command("doctor", "--probe", "--collection", "Denodo")
    report = done.stdout.partition("safe to share")[2]
    assert (done.returncode, "refused with 412" in report) == (0, True)
    sim = synced.purview
    assert not any(text in report for text in ("127.0.0.1", sim.tenant_id, sim.client_id, sim.collection_id, "://"))


def test_the_probe_of_a_new_account_installs_the_types_and_leaves_no_asset(world):
    assert any("installed" in passed for passed in with_status(doctor(world, "--probe", code=0), "ok"))
    assert world.entities() == {}


def test_the_probe_installs_no_types_of_an_invalid_rules_file(world):
    world.rules("tags: {pii: {classification: Typo}}\nbogus: 1")
    done = world.command("doctor", "--probe", "-Dbridge.rules=rules.yaml")
    assert (done.returncode, "skipped Probe" in done.stdout) == (2, True)
    assert world.purview.call("GET", "/atlas/v2/types/typedef/name/Typo")[0] == 404


def test_the_probe_fails_where_only_a_syncs_own_writes_would(synced):
    def refuse_claims(call):
        is_syncs = is_upsert(call) and "writtenValues" in call.body["entities"][0]["attributes"]
        return Reply(400, {"errorCode": "ATLAS-400-00-01A", "errorMessage": "not like that"}) if is_syncs else None

    before, synced.purview.before_call = synced.catalog(), refuse_claims
    (failure,) = with_status(doctor(synced, "--probe", code=1), "failed")
    assert ("not like that" in failure, synced.catalog()) == (True, before)


@pytest.mark.many_cases
def test_the_report_of_an_estate_of_canaries_holds_none_of_them(routed):
    def canaries(value, key=None):
        if isinstance(value, dict):
            return {name: canaries(part, name) for name, part in value.items()}
        if isinstance(value, list):
            return [canaries(part, key) for part in value]
        is_fixed = not isinstance(value, str) or key in ("kind", "type", "status", "multiplicity")
        return value if is_fixed else value.replace("://", "://canary") if key == "uri" else f"canary{value}"

    routed.estate = canaries(routed.estate)
    routed.denodo.user = "canary_user"
    routed.use_route("jdbc" if "jdbc:" in routed.config.read_text() else "postgresql")
    routed.rules("tags: {canarypii: {classification: canary_class, term: canary@Glossary}}")
    routed.denodo.before_query = once(raises(VqlError("canary is broken")), lambda query: "COLUMN_DEP" in query.text)
    routed.purview.add_collection("canary collection")
    file = routed.folder / "canary.json"
    settings = ("-Dbridge.rules=rules.yaml", "-Dpurview.type-prefix=canary", "-Dprefix.qualilified.name=x://canary")
    schedule = ("-Dschedule.cron.canary=@daily", '-Dschedule.request.canary={"databases": ["canary_gone"]}')
    reply = doctor(
        routed, "--probe", "--collection", "canary collection", "--report", file, *settings, *schedule, code=1
    )
    assert "canary" in json.dumps(reply)

    text, purview = file.read_text(), routed.purview
    private = ("canary", "127.0.0.1", str(routed.folder), purview.tenant_id, purview.client_id, routed.denodo.password)
    assert [word for word in private if word in text.lower()] == []
    calls = {call["call"]: call for call in json.loads(text)["calls"]}
    assert "column_remarks" in calls["GET_VIEW_COLUMNS"]["columns"]
    assert calls["GET_VIEW_COLUMNS"]["rows"]["total"] == 26
    assert calls["COLUMN_DEPENDENCIES"]["outcomes"]["refused"] == 1
    assert calls["POST /atlas/v2/entity/bulk"]["outcomes"]["200"] > 10


def test_a_probe_that_may_not_delete_stops_at_its_first_asset(synced):
    before = len(synced.entities())
    synced.purview.before_call = lambda call: FORBIDDEN if call.method == "DELETE" else None
    role, left = with_status(doctor(synced, "--probe", code=1), "failed")
    assert (role.startswith("Purview role"), "denodo-probe://" in left, len(synced.entities())) == (
        True,
        True,
        before + 1,
    )


def test_a_bad_request_file_is_a_finding_too(world):
    (failure,) = with_status(doctor(world, world.folder / "missing.json", code=2), "failed")
    assert "missing.json" in failure


def test_being_stopped_is_not_taken_for_a_fault_of_the_set_up(world):
    stop = threading.Event()
    stop.set()
    with pytest.raises(Stopped):
        list(checkup(lambda: Values(world.config), parse_request({"databases": ["*"]}), stop))
