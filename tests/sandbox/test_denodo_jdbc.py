"""The real PostgreSQL JDBC driver against the simulator.

A process can start only one JVM, so the driver runs in another: this file, as a script.
"""

import json
import subprocess
import sys
import threading

import pytest

from bridge.sandbox.denodo import DenodoSimulator, DropConnection, Query, Quirks
from tests.support.denodo import AWKWARD
from tests.support.paths import ROOT, java_jar

TYPED = (
    "SELECT name, view_type, create_date, description, input_retrieve_invalid_views_only FROM GET_VIEWS(?, ?)"
    " WHERE view_type = ? AND input_retrieve_invalid_views_only = ?"
)
SWITCH_TO_TEXT, STALL, DROP = "DESC DATABASE empty", "LIST TAGS", "LIST PROCEDURES"


def drive(jar, port, password):
    import jpype

    from bridge.sources.java import find_java

    jpype.startJVM(str(find_java()), classpath=[jar], convertStrings=True)
    sql = jpype.JPackage("java").sql

    def connect(password):
        return sql.DriverManager.getConnection(f"jdbc:postgresql://127.0.0.1:{port}/sales", "bridge", password)

    def read(statement):
        result, rows = statement.executeQuery(), []
        columns = range(1, result.getMetaData().getColumnCount() + 1)
        while result.next():
            rows.append([result.getString(column) for column in columns])
        return rows

    def failure(action):
        try:
            action()
        except sql.SQLException as error:
            return error.getMessage()
        return None

    connection = connect(password)
    seen = {"wrong password": failure(lambda: connect("wrong"))}

    typed = connection.prepareStatement(TYPED)
    seen["described"] = typed.getMetaData().getColumnTypeName(2)
    typed.setNull(1, sql.Types.VARCHAR)
    typed.setString(2, "it's derived")
    typed.setInt(3, 1)
    typed.setBoolean(4, False)
    seen["runs"] = [read(typed) for _ in range(8)]

    seen["rejected"] = failure(lambda: read(connection.prepareStatement("SELECT * FROM NOTHING()")))
    stalled = connection.prepareStatement(STALL)
    stalled.setQueryTimeout(1)
    seen["timed out"] = failure(lambda: read(stalled))
    seen["valid after errors"] = bool(connection.isValid(5))

    limited = connection.prepareStatement("LIST DATABASES")
    limited.setMaxRows(2)
    seen["limited"] = read(limited)
    seen["connect has rows"] = bool(connection.createStatement().execute('CONNECT DATABASE "sales_eu"'))
    seen["session"] = read(connection.prepareStatement("DESC SESSION"))

    read(connection.prepareStatement(SWITCH_TO_TEXT))
    seen["as text"] = read(typed)
    failure(lambda: read(connection.prepareStatement(DROP)))
    seen["closed after drop"] = bool(connection.isClosed())
    return seen


@pytest.fixture(scope="module")
def seen():
    jar = java_jar("postgresql")
    finished = threading.Event()

    def interfere(query):
        if query.text == SWITCH_TO_TEXT:
            server.quirks = Quirks(values_as_text=True)
        elif query.text == STALL:
            finished.wait(60)
        elif query.text == DROP:
            raise DropConnection

    with DenodoSimulator(AWKWARD) as server:
        server.before_query = interfere
        command = [sys.executable, "-m", "tests.sandbox.test_denodo_jdbc", jar, str(server.port), server.password]
        output = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True, timeout=120).stdout
        finished.set()
    return {**json.loads(output), "queries": server.queries}


def test_a_wrong_password_is_refused(seen):
    assert "password is incorrect" in seen["wrong password"]


def test_values_stay_the_same_when_the_driver_turns_to_binary_transfer(seen):
    assert seen["described"] == "int4"
    [[name, view_type, created, description, _]] = seen["runs"][0]
    assert (name, view_type, description) == ("it's derived", "1", None)
    for [row] in seen["runs"]:
        assert row[:4] == [name, view_type, created, None]
        assert row[4] in ("f", "false")


def test_bound_parameters_are_recorded_and_the_drivers_own_statements_are_not(seen):
    text = TYPED.replace("?", "${}").format(1, 2, 3, 4)
    assert seen["queries"][:8] == [Query(text, (None, "it's derived", 1, False))] * 8
    assert seen["queries"][8:11] == [Query("SELECT * FROM NOTHING()"), Query(STALL), Query("LIST DATABASES")]


def test_errors_and_time_outs_leave_the_connection_open(seen):
    assert "does not exist" in seen["rejected"]
    assert "canceled" in seen["timed out"]
    assert seen["valid after errors"]


def test_the_drivers_row_limit_is_honoured(seen):
    assert seen["limited"] == [["sales"], ["sales_eu"]]


def test_connect_database_returns_no_table_and_moves_the_session(seen):
    assert not seen["connect has rows"]
    assert seen["session"] == [["sales_eu", "bridge"]]


def test_a_named_statement_follows_a_change_of_quirks(seen):
    [[_, view_type, _, description, flag]] = seen["as text"]
    assert (view_type, description, flag) == ("1", "", "false")


def test_a_dropped_connection_is_closed(seen):
    assert seen["closed after drop"]


if __name__ == "__main__":
    print(json.dumps(drive(*sys.argv[1:])))
