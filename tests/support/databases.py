"""Real PostgreSQL and MariaDB servers on loopback, each with its real JDBC driver."""

import os
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg2
import pymysql
import pytest

from tests.support.kafka import free_port
from tests.support.paths import java_jar

PASSWORD = "pw-" + secrets.token_hex(8)


def program(name, package):
    """Debian keeps PostgreSQL's programs off the PATH."""
    folders = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))), os.environ["PATH"], "/usr/sbin"]
    if not (found := shutil.which(name, path=os.pathsep.join(folders))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}: install the package {package}")
    return found


class Database:
    """A server. Each test makes a database of its own, and the account `reader` scans it."""

    def __init__(self, port):
        self.port, self.name = port, None

    def settings(self, source="erp"):
        return {
            f"source.{source}.url": f"jdbc:{self.scheme}://127.0.0.1:{self.port}/{self.name}",
            f"source.{source}.username": "reader",
            f"source.{source}.password": PASSWORD,
            f"source.{source}.driver-path": str(java_jar(self.jar)),
        }

    def run(self, *statements, database=True):
        connection = self._connect(self.name if database else None)
        try:
            for statement in statements:
                connection.cursor().execute(statement)
        finally:
            connection.close()

    def wait(self, server):
        deadline = time.monotonic() + 120
        while True:
            try:
                return self.run(database=False)
            except (psycopg2.OperationalError, pymysql.OperationalError):
                assert server.poll() is None, "The database did not start"
                assert time.monotonic() < deadline, "The database does not answer"
                time.sleep(0.1)


class PostgreSql(Database):
    scheme = jar = "postgresql"
    schema = "public"

    def _connect(self, database):
        connection = psycopg2.connect(host="127.0.0.1", port=self.port, user="postgres", dbname=database or "postgres")
        connection.autocommit = True
        return connection

    def new_database(self):
        self.name = f"shop_{secrets.token_hex(4)}"
        self.run(f"CREATE DATABASE {self.name}", database=False)
        self.run("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader")
        return self


class MariaDb(Database):
    scheme, jar = "mariadb", "mariadb-java-client"

    @property
    def schema(self):
        return self.name

    def _connect(self, database):
        options = {"autocommit": True, "charset": "utf8mb4", "sql_mode": "ANSI_QUOTES"}
        return pymysql.connect(host="127.0.0.1", port=self.port, user="root", database=database, **options)

    def new_database(self):
        self.name = f"shop{secrets.token_hex(4)}"
        create = f"CREATE DATABASE {self.name} CHARACTER SET utf8mb4"
        self.run(create, f"GRANT SELECT ON {self.name}.* TO reader@'127.0.0.1'", database=False)
        return self


@contextmanager
def _running(prepare, start, database):
    """Neither server runs as root."""
    with tempfile.TemporaryDirectory() as folder:
        user = {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}
        if user:
            shutil.chown(folder, "nobody")
        options = {"env": os.environ | {"TMPDIR": folder}, **user}
        subprocess.run(prepare(folder), check=True, capture_output=True, **options)
        server = subprocess.Popen(start(folder), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
        try:
            database.wait(server)
            yield database
        finally:
            server.terminate()
            server.wait()


@contextmanager
def running_postgresql():
    initdb, port = program("initdb", "postgresql"), free_port()

    def prepare(folder):
        options = ["--username=postgres", "--encoding=UTF8", "--locale=C", "--auth=trust", "--no-sync"]
        return [initdb, f"--pgdata={folder}/data", *options]

    def start(folder):
        rules = "host all reader 127.0.0.1/32 scram-sha-256\nhost all postgres 127.0.0.1/32 trust\n"
        Path(folder, "data/pg_hba.conf").write_text(rules)
        options = ["-h", "127.0.0.1", "-p", str(port), "-k", "", "-c", "fsync=off"]
        return [str(Path(initdb).with_name("postgres")), "-D", f"{folder}/data", *options]

    with _running(prepare, start, PostgreSql(port)) as server:
        server.run(f"CREATE USER reader PASSWORD '{PASSWORD}'", database=False)
        yield server


@contextmanager
def running_mariadb():
    install, daemon = (program(name, "mariadb-server-core") for name in ("mariadb-install-db", "mariadbd"))
    program("my_print_defaults", "mariadb-client")  # The installer calls it.
    port = free_port()
    small = ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--skip-name-resolve"]

    def prepare(folder):
        options = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        return [install, "--no-defaults", f"--datadir={folder}/data", *options, *small]

    def start(folder):
        options = [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket"]
        return [daemon, "--no-defaults", f"--datadir={folder}/data", *options, *small]

    with _running(prepare, start, MariaDb(port)) as server:
        server.run(f"CREATE USER reader@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'", database=False)
        yield server


SHOP = (
    """CREATE TABLE customers (region varchar(2), id int, "E-Mail" varchar(80) NOT NULL DEFAULT 'salt-1234',
       PRIMARY KEY (region, id))""",
    """CREATE TABLE "Order Lines" (line int PRIMARY KEY, buyer int, area varchar(2), "Größe 50%" int,
       CONSTRAINT bought FOREIGN KEY (area, buyer) REFERENCES customers (region, id))""",
    """CREATE INDEX "by size" ON "Order Lines" ("Größe 50%", buyer)""",
    """CREATE TABLE "顧客#1" ("名前" varchar(20))""",
    """CREATE TABLE "Customers" (legacy int)""",
    """CREATE VIEW mails AS SELECT "E-Mail" FROM customers""",
)


def make_shop(database):
    """Quoted and non-Latin names, names that differ only in case, and composite keys."""
    database.new_database().run(*SHOP)
    if isinstance(database, PostgreSql):
        database.run("COMMENT ON TABLE customers IS 'Who buys'")
    else:
        database.run("ALTER TABLE customers COMMENT 'Who buys'")
    return database
