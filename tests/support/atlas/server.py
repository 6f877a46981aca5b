"""Runs a real Apache Atlas and Kafka on loopback: `python -m tests.support.atlas.server [COMMAND...]`.

The command runs with ATLAS_TEST_URL and KAFKA_TEST_* set. Without one, the server runs until Ctrl-C.
"""

import hashlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from tests.support.kafka import free_port, running_kafka
from tests.support.paths import ROOT, SHARED

VERSION = "2.1.0"
CACHE = ROOT / ".venv" / "atlas"
MODELS = Path(os.environ.get("ATLAS_MODELS") or SHARED / "reference/atlas-models")

# Solr runs on its own, because the ZooKeeper of Atlas's embedded one would listen on every interface.
SETTINGS = """
atlas.server.bind.address=127.0.0.1
atlas.server.http.port={port}
atlas.enableTLS=false
atlas.server.ha.zookeeper.connect=127.0.0.1:{closed_port}
atlas.graph.storage.backend=berkeleyje
atlas.graph.storage.directory={home}/graph
atlas.graph.index.search.backend=solr
atlas.graph.index.search.solr.mode=http
atlas.graph.index.search.solr.http-urls=http://127.0.0.1:{solr_port}/solr
atlas.graph.index.search.solr.wait-searcher=true
atlas.graph.index.search.max-result-set-size=100000
atlas.search.freetext.enable=false
atlas.EntityAuditRepository.impl=org.apache.atlas.repository.audit.InMemoryEntityAuditRepository
atlas.notification.embedded=false
atlas.kafka.bootstrap.servers={kafka}
atlas.kafka.hook.group.id=atlas
atlas.kafka.auto.offset.reset=earliest
atlas.kafka.enable.auto.commit=false
atlas.kafka.session.timeout.ms=30000
atlas.authorizer.impl=none
atlas.authentication.method.file=true
atlas.authentication.method.file.filename={home}/users
"""
LOGGING = """
log4j.rootLogger=ERROR,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
log4j.logger.org.apache.atlas.GraphTransactionInterceptor=OFF
log4j.logger.org.apache.curator=OFF
"""


def tool(name, purpose):
    return shutil.which(name) or sys.exit(f"Install {name}: it fetches {purpose}.")


def java():
    """Atlas cannot start on Java 12 or later."""
    home = Path(os.environ.get("JAVA8_HOME") or CACHE / "java8")
    if not (home / "bin/java").exists():
        fetch = [tool("micromamba", "Java 8, unless JAVA8_HOME names one"), "create", "--yes", "--quiet"]
        subprocess.run([*fetch, "--prefix", home, "--channel", "conda-forge", "openjdk=8"], check=True)
    return home / "bin/java"


def webapp():
    folder, war = CACHE / f"webapp-{VERSION}", CACHE / f"atlas-webapp-{VERSION}.war"
    if not folder.exists():
        options = [f"-Dartifact=org.apache.atlas:atlas-webapp:{VERSION}:war", f"-DoutputDirectory={CACHE}"]
        subprocess.run([tool("mvn", "Atlas"), "--quiet", "--batch-mode", "dependency:copy", *options], check=True)
        with zipfile.ZipFile(war) as archive:
            archive.extractall(CACHE / "unpacking")
        (CACHE / "unpacking").rename(folder)
        war.unlink()
    return folder


def lay_out_solr(home, app):
    with zipfile.ZipFile(app / f"WEB-INF/lib/atlas-testtools-{VERSION}.jar") as jar:
        jar.extractall(home, [name for name in jar.namelist() if name.startswith("solr/core-template/")])
    (home / "solr/solr.xml").write_text("<solr/>")
    for core in ("vertex_index", "edge_index", "fulltext_index"):
        shutil.copytree(home / "solr/core-template", home / "solr" / core / "conf")
        # Solr 7.0 breaks a core that is asked for while it loads at start.
        (home / "solr" / core / "core.properties").write_text("loadOnStartup=false")


@contextmanager
def running(words, home, ready):
    log_file, deadline = CACHE / "server.log", time.monotonic() + 300
    with log_file.open("a") as log:
        server = subprocess.Popen(words, cwd=home, stdout=log, stderr=subprocess.STDOUT)
    try:
        while not answers(ready):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"Atlas did not start. See {log_file}.")
            time.sleep(0.5)
        yield
    finally:
        server.kill()
        server.wait()


def answers(url):
    with suppress(requests.RequestException):
        return requests.get(url, timeout=10).ok


@contextmanager
def running_atlas():
    """Yields the variables that tell a test of a new, empty Atlas and its Kafka broker."""
    if not MODELS.is_dir():
        sys.exit("Atlas needs its base types. Set ATLAS_MODELS to its folder addons/models.")
    CACHE.mkdir(exist_ok=True)
    app, password = webapp(), secrets.token_hex(12)
    (CACHE / "server.log").write_text("")
    # Atlas insists on a ZooKeeper address. It gets a port that is ours and never answers.
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket() as closed,
        running_kafka(Path(folder, "kafka")) as kafka,
    ):
        home, port, solr_port = Path(folder), free_port(), free_port()
        closed.bind(("127.0.0.1", 0))
        ports = {"port": port, "solr_port": solr_port, "closed_port": closed.getsockname()[1]}
        (home / "atlas-application.properties").write_text(
            SETTINGS.format(home=home.as_posix(), kafka=kafka["KAFKA_TEST_SERVER"], **ports)
        )
        (home / "log4j.properties").write_text(LOGGING)
        (home / "users").write_text(f"admin=ADMIN::{hashlib.sha256(password.encode()).hexdigest()}\n")
        (home / "models").symlink_to(MODELS.resolve())
        lay_out_solr(home, app)
        classes = os.pathsep.join(map(str, (home, app / "WEB-INF/classes", app / "WEB-INF/lib/*")))
        start = [java(), "-Xmx3g", "-Dfile.encoding=UTF-8", "-cp", classes]
        script = f"new org.apache.solr.client.solrj.embedded.JettySolrRunner(args[0], '/solr', {solr_port}).start()"
        # Only in test mode does it bind to loopback.
        solr = [*start, "-Djetty.testMode=true", "groovy.ui.GroovyMain", "-e", script, home / "solr"]
        atlas = [*start, f"-Datlas.home={home}", f"-Datlas.conf={home}", "org.apache.atlas.Atlas", "-app", app]
        url = f"http://admin:{password}@127.0.0.1:{port}"
        with (
            running(solr, home, f"http://127.0.0.1:{solr_port}/solr/vertex_index/select?q=*:*"),
            running(atlas, home, f"{url}/api/atlas/v2/types/typedef/name/DataSet"),
        ):
            yield {"ATLAS_TEST_URL": url, **kafka}


if __name__ == "__main__":
    os.environ["NO_PROXY"] = ",".join(filter(None, ("127.0.0.1", os.environ.get("NO_PROXY"))))
    with running_atlas() as variables, suppress(KeyboardInterrupt):
        if sys.argv[1:]:
            sys.exit(subprocess.run(sys.argv[1:], env=os.environ | variables, check=False).returncode)
        print("export", *(f"{name}={value}" for name, value in variables.items()), flush=True)
        while True:
            time.sleep(3600)
