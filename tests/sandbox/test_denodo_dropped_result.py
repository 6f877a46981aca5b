"""A result that ends halfway, on the wire and in the real JDBC driver.

A process can start only one JVM, so the driver runs in another: this file, as a script.
"""

import socket
import subprocess
import sys

import pytest

from bridge.sandbox.denodo import DenodoSimulator
from tests.support.denodo import AWKWARD
from tests.support.paths import ROOT, java_jar

MODULE = "tests.sandbox.test_denodo_dropped_result"


@pytest.fixture
def server():
    with DenodoSimulator(AWKWARD) as running:
        running.around_query = lambda session, query, estate, answer: answer(estate)._replace(drop_after=2)
        yield running


def drive(jar, port, password):
    import jpype

    jpype.startJVM(classpath=[jar], convertStrings=True)
    sql = jpype.JPackage("java").sql
    connection = sql.DriverManager.getConnection(f"jdbc:postgresql://127.0.0.1:{port}/sales", "bridge", password)
    try:
        result = connection.prepareStatement("LIST DATABASES").executeQuery()
        while result.next():
            pass
    except sql.SQLException as error:
        return error.getSQLState()
    return "no error"


def test_the_socket_closes_after_the_description_and_some_rows(server):
    messages = [
        (b"", b"\0\3\0\0user\0bridge\0database\0admin\0\0"),
        (b"p", server.password.encode() + b"\0"),
        (b"Q", b"LIST DATABASES\0"),
    ]
    kinds = b""
    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as client, client.makefile("rb") as stream:
        client.sendall(b"".join(kind + (len(body) + 4).to_bytes(4) + body for kind, body in messages))
        while kind := stream.read(1):
            kinds += kind
            stream.read(int.from_bytes(stream.read(4)) - 4)
    assert kinds.endswith(b"ZTDD")


def test_the_jdbc_driver_raises_rather_than_return_a_short_result(server):
    command = [sys.executable, "-m", MODULE, java_jar("postgresql"), str(server.port), server.password]
    output = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True, timeout=120).stdout
    assert output.strip() == b"08006"  # connection failure


if __name__ == "__main__":
    print(drive(*sys.argv[1:]))
