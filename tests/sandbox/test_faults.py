"""Seeded faults, as real clients of the two simulators meet them."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
import pytest
import requests

from bridge.sandbox.denodo import DenodoSimulator
from bridge.sandbox.faults import FAULTS, Faults, parse_faults
from bridge.sandbox.purview import PurviewSimulator, Reply
from tests.support.data_map import BULK, add_table, install_test_types, names, read, signed_in, table
from tests.support.denodo import Client, base, derived, write_estate

READ = "/datamap/api/atlas/v2/types/typedef/name/DataSet"
VIEWS = "SELECT name FROM GET_VIEWS() WHERE input_database_name = 'db'"
COLUMNS = "SELECT view_name FROM GET_VIEW_COLUMNS() WHERE input_database_name = 'db'"


@pytest.fixture
def denodo(tmp_path):
    with DenodoSimulator(write_estate(tmp_path, base("a", "x"), derived("top", ["a"], {"x": ["a.x"]}))) as running:
        yield running


@pytest.fixture
def client(denodo):
    with closing(Client(denodo)) as connected:
        yield connected


@pytest.fixture
def purview(tmp_path):
    with PurviewSimulator(tmp_path) as running:
        install_test_types(running)
        yield running


@pytest.fixture
def send(purview):
    return signed_in(purview)


@pytest.fixture
def inject(denodo, purview):
    attached = []

    def attach(text, seed=0, **options):
        attached.append(Faults(parse_faults(text), seed, **options))
        attached[-1].attach(denodo, purview)
        return attached[-1]

    yield attach
    for faults in reversed(attached):
        faults.detach()


def write(send, *entities):
    return send("POST", f"/datamap/api{BULK}?api-version=2023-09-01", json={"entities": entities})


def test_rates_are_fractions_or_percentages():
    assert parse_faults("429=0.1, lost-reply = 5%") == {"429": 0.1, "lost-reply": 0.05}
    assert parse_faults("") == {}


def test_a_group_spreads_its_rate_and_a_faults_own_rate_wins():
    rates = parse_faults("purview=0.2,denodo=0.05")
    assert FAULTS.keys() - rates.keys() == {"stall", "steward-edit", "row-cut"}
    assert (rates["429"], rates["view-created"], sum(rates.values())) == pytest.approx((0.2 / 9, 0.05 / 3, 0.25))
    assert parse_faults("429=0,purview=0.2")["429"] == 0


@pytest.mark.parametrize("text", ["430=0.1", "429", "429=often", "429=5", "429=-1%", "429=nan", "purview=101%"])
def test_a_bad_name_or_rate_is_refused_with_the_known_faults(text):
    with pytest.raises(ValueError, match=r"known faults are 429, .*view-created"):
        parse_faults(text)


def test_a_seed_repeats_its_faults_whatever_denodo_is_asked_meanwhile(inject, send, client):
    def statuses(seed, query=None):
        faults, seen = inject("429=0.3,408=0.3", seed), []
        for _ in range(12):
            seen.append(send("GET", READ).status_code)
            if query:
                client.values(query)
        faults.detach()
        assert faults.injected.total() == 12 - seen.count(200)
        return seen

    assert statuses(1) == statuses(1, VIEWS) != statuses(2)


def test_parallel_calls_get_one_fault_each_and_all_are_counted(inject, send):
    faults = inject("429=1,408=1")
    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(lambda _: str(send("GET", READ).status_code), range(16)))
    assert sorted(seen) == sorted(faults.injected.elements())
    assert set(seen) == {"408", "429"}


@pytest.mark.parametrize(
    ("fault", "statuses", "strikes_reads"),
    [
        ("429", {429}, True),
        ("429-bare", {429}, True),
        ("408", {408}, True),
        ("409", {409}, False),
        ("412", {412}, False),
        ("5xx", {500, 502, 503, 504}, True),
        ("expired-token", {401}, True),
    ],
)
def test_a_refused_write_applies_nothing(inject, send, purview, fault, statuses, strikes_reads):
    faults = inject(f"{fault}=1", retry_after=7)
    reply = write(send, table("t"))
    assert reply.status_code in statuses
    assert reply.headers.get("Retry-After") == ("7" if fault == "429" else None)
    assert names(purview) == []
    assert send("GET", READ).ok != strikes_reads
    assert faults.injected == {fault: 1 + strikes_reads}


def test_a_reply_that_is_not_json_applies_nothing_even_with_200(inject, send, purview):
    inject("not-json=1")
    replies = [write(send, table("t")) for _ in range(10)]
    assert {reply.status_code for reply in replies} == {200, 502}
    for reply in replies:
        with pytest.raises(requests.JSONDecodeError):
            reply.json()
    assert names(purview) == []


def test_a_write_whose_reply_is_lost_is_applied(inject, send, purview):
    inject("lost-reply=1")
    with pytest.raises(requests.ConnectionError):
        write(send, table("t"))
    assert names(purview) == ["t"]
    assert send("GET", READ).ok


def test_detaching_ends_a_stall_at_once(inject, send):
    faults = inject("stall=1")
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(send, "GET", READ)
        while not (faults.injected or reply.done()):
            time.sleep(0.01)
        time.sleep(0.1)
        assert not reply.done()
        faults.detach()
        assert reply.result(5).ok


def test_a_steward_edits_only_existing_entities_and_never_repeats_a_text(inject, send, purview):
    guid = add_table(purview, "old#1")
    faults = inject("steward-edit=1")
    assert write(send, table("new")).ok
    assert not faults.injected
    assert write(send, table("newer"), table("old#1")).ok
    first = read(purview, "old#1")
    assert faults.steward_edits == {guid: first["attributes"]["userDescription"]}
    assert write(send, table("old#1", guid=guid, lastModifiedTS=first["lastModifiedTS"])).status_code == 412
    second = read(purview, "old#1")["attributes"]["userDescription"]
    assert faults.steward_edits[guid] == second != first["attributes"]["userDescription"]


def test_earlier_hooks_keep_running_and_are_put_back(inject, send, purview, denodo):
    hook = purview.before_call = lambda call: Reply(418)
    faults = inject("429=1")
    assert send("GET", READ).status_code == 418
    faults.detach()
    assert (purview.before_call, purview.after_call, denodo.around_query) == (hook, None, None)


def test_psycopg2_raises_on_a_dropped_result(inject, client):
    faults = inject("dropped-result=1")
    with pytest.raises(psycopg2.DatabaseError):
        client.values(VIEWS)
    assert client.connection.closed
    assert faults.injected == {"dropped-result": 1}


def test_the_row_cut_is_silent_and_ends_on_detaching(inject, client, tmp_path):
    write_estate(tmp_path, base("wide", *(f"c{number}" for number in range(10_001))))
    faults = inject("row-cut=0.1%")
    assert len(client.values(COLUMNS)) == 10_000
    faults.detach()
    assert len(client.values(COLUMNS)) == 10_001
    assert faults.injected == {"row-cut": 1}


def test_a_view_is_dropped_after_its_listing_for_that_connection_alone(inject, client, denodo, tmp_path):
    before = (tmp_path / "estate.json").read_bytes()
    faults = inject("view-dropped=1")
    assert client.values(COLUMNS) == client.values(VIEWS) == ["a", "top"]
    assert client.values(COLUMNS) == ["a"]
    assert client.values(VIEWS) == []
    with closing(Client(denodo)) as other:
        assert other.values(VIEWS) == ["a", "top"]
    faults.detach()
    assert client.values(VIEWS) == ["a", "top"]
    assert faults.injected == {"view-dropped": 2}
    assert (tmp_path / "estate.json").read_bytes() == before


def test_a_created_view_is_missing_only_from_the_first_listing_of_its_database(inject, client):
    faults = inject("view-created=1")
    assert client.values("SELECT name FROM GET_VIEWS('elsewhere')") == []
    assert client.values(VIEWS) == ["a"]
    assert client.values(COLUMNS) == client.values(VIEWS) == ["a", "top"]
    assert faults.injected == {"view-created": 1}
