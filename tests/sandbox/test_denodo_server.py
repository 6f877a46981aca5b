"""Connections, hooks and the estate file, through psycopg2."""

import json
import select
import socket
import threading
import time
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest
from psycopg2.extras import wait_select

from bridge.sandbox.denodo import DenodoSimulator, DropConnection, EstateFileError, Query, VqlError
from tests.support.denodo import AWKWARD, Client, base, login, serving, write_estate

DATES = "SELECT name, create_date, last_modification_date FROM GET_VIEWS()"


@pytest.fixture
def client():
    with serving() as client:
        yield client


@pytest.fixture
def stalled(client):
    """An asynchronous connection whose query is held in `before_query`."""
    arrived, release = threading.Event(), threading.Event()

    def hold(query):
        if query.text == "LIST TAGS":
            arrived.set()
            release.wait(30)

    client.server.before_query = hold
    with closing(psycopg2.connect(**login(client.server), async_=True)) as connection:
        wait_select(connection)
        cursor = connection.cursor()
        cursor.execute("LIST TAGS")
        assert arrived.wait(10)
        yield cursor
        release.set()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"password": "wrong"}, "password is incorrect"),
        ({"user": "stranger"}, "password is incorrect"),
        ({"dbname": "nowhere"}, "does not exist"),
        ({"dbname": "sales_eu"}, "CONNECT"),
    ],
)
def test_login_checks_the_account_and_the_database(client, overrides, message):
    client.server.grants = {"sales": "metadata"}
    with pytest.raises(psycopg2.OperationalError, match=message):
        Client(client.server, **overrides)


def test_admin_can_always_be_connected_to_but_is_not_listed():
    with serving(grants={"sales": "connect"}) as client:
        assert client.records("DESC SESSION") == [{"database": "admin", "user": "bridge"}]
        assert client.values("LIST DATABASES") == ["sales"]


def test_a_server_error_is_operational_and_leaves_the_connection_usable(client):
    with pytest.raises(psycopg2.OperationalError) as caught:
        client.rows("SELECT * FROM NO_SUCH_THING()")
    assert type(caught.value) is psycopg2.OperationalError
    assert client.values("LIST DATABASES") == ["empty", "sales", "sales_eu"]


def test_statements_split_by_semicolons_run_in_one_call_and_are_each_recorded(client):
    assert client.records("CONNECT DATABASE sales; DESC SESSION;")[0]["database"] == "sales"
    with pytest.raises(psycopg2.OperationalError):
        client.rows(' DESC TAG "a;b" ')
    assert [query.text for query in client.server.queries] == [
        "CONNECT DATABASE sales",
        "DESC SESSION",
        ' DESC TAG "a;b" ',
    ]


def test_the_hook_can_fail_a_statement_or_drop_the_connection(client):
    def interfere(query):
        raise VqlError("out of licences") if query == Query("LIST TAGS") else DropConnection

    client.server.before_query = interfere
    with pytest.raises(psycopg2.OperationalError, match="out of licences"):
        client.rows("LIST TAGS")
    assert not client.connection.closed
    with pytest.raises(psycopg2.OperationalError):
        client.rows("LIST DATABASES")
    assert client.connection.closed


def test_the_statement_sees_what_the_hook_changed(tmp_path):
    with serving(write_estate(tmp_path, base("old"))) as client:

        def change(_):
            write_estate(tmp_path, base("new"), base("hidden"))
            client.server.grants = {"db": ["new"]}

        client.server.before_query = change
        assert client.values("SELECT name FROM GET_VIEWS()") == ["new"]


def test_a_slow_statement_holds_up_no_other_connection(client, stalled):
    assert len(client.rows("LIST DATABASES")) == 3
    assert stalled.connection.isexecuting()


def test_stop_closes_open_connections_without_waiting_for_their_statements(client, stalled):
    client.server.stop()
    assert select.select([stalled.connection], [], [], 5)[0]
    with pytest.raises(psycopg2.OperationalError):
        wait_select(stalled.connection)
    with pytest.raises(psycopg2.OperationalError):
        client.rows("LIST DATABASES")


def test_a_restarted_server_keeps_its_port():
    with DenodoSimulator(AWKWARD) as server:
        port = server.port
    with server, closing(Client(server, port=port)) as client:
        assert len(client.rows("LIST DATABASES")) == 3


def test_a_client_of_another_protocol_is_turned_away(client):
    with socket.create_connection(("127.0.0.1", client.server.port), timeout=5) as stranger:
        stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert stranger.recv(1) == b""


def test_only_a_changed_view_gets_a_new_modification_date(tmp_path):
    with serving(write_estate(tmp_path, base("edited", "a"), base("kept", "a"))) as client:
        edited_before, kept_before = client.rows(DATES)
        write_estate(tmp_path, base("edited", "b"), base("kept", "a"))
        edited, kept = client.rows(DATES)
    assert kept == kept_before
    assert edited[1] == edited_before[1]
    assert edited[2] > edited_before[2]


def test_a_write_that_leaves_size_and_times_alone_is_still_noticed(tmp_path, monkeypatch):
    path = write_estate(tmp_path, base("one"))
    frozen, stat = path.stat(), Path.stat
    monkeypatch.setattr(Path, "stat", lambda self, **keys: frozen if self == path else stat(self, **keys))
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    with serving(path) as client:
        write_estate(tmp_path, base("two"))
        assert client.values("SELECT name FROM GET_VIEWS()") == ["two"]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("")])
def test_an_unreadable_file_fails_queries_until_it_is_mended(tmp_path, damage):
    path = write_estate(tmp_path, base("one"))
    with serving(path) as client:
        damage(path)
        for _ in range(2):
            with pytest.raises(psycopg2.OperationalError, match=r"estate\.json"):
                client.rows("LIST DATABASES")
        write_estate(tmp_path, base("one"))
        assert client.values("LIST DATABASES") == ["db"]


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (None, "Cannot read"),
        ('{"databases":\n[}', "line 2"),
        ("[]", "the top level"),
        ('{"databases": [{}]}', r"databases\[0\]\.name is required"),
        ('{"databases": [{"name": "a"}, {"name": "a"}]}', r"databases\[1\]\.name repeats"),
        ('{"databases": [{"name": "a", "views": [{"name": "v", "kind": "x"}]}]}', r"views\[0\]\.kind"),
        ('{"grants": {"a": "everything"}}', r"grants\['a'\]"),
    ],
)
def test_a_bad_file_fails_the_start_naming_the_file_and_the_place(tmp_path, content, place):
    path = tmp_path / "estate.json"
    if content:
        path.write_text(content)
    with pytest.raises(EstateFileError, match=place) as caught:
        DenodoSimulator(path).start()
    assert str(path) in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_short_estate_saved_by_a_windows_editor_is_served(tmp_path, encoding):
    path = tmp_path / "estate.json"
    estate = {"databases": [{"name": "日本", "views": [{"name": "v", "kind": "metric"}]}]}
    path.write_text(json.dumps(estate, ensure_ascii=False), encoding=encoding)
    with serving(path) as client:
        assert client.rows("SELECT database_name, view_type FROM GET_VIEWS()") == [("日本", 5)]


def test_grants_in_the_file_win_over_the_attribute(tmp_path):
    with serving(write_estate(tmp_path, base("a"), base("b"), grants={"admin": "connect", "db": ["b"]})) as client:
        assert client.values("SELECT name FROM GET_VIEWS()") == ["b"]


def test_a_mistyped_grant_fails_when_assigned(client):
    with pytest.raises(ValueError, match="must be one of"):
        client.server.grants = {"sales": "METADTA"}
