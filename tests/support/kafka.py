"""Kafka on loopback: a real broker, and librdkafka's mock of one with a consumer that feeds a simulator."""

import json
import secrets
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

from bridge.sources.java import find_java
from bridge.web.certificate import own_certificate_file, own_key_pair
from tests.support.paths import ROOT

VERSION = "3.9.1"
"""Kafka 4 refuses the client that Atlas 2.1.0 has."""
CACHE = ROOT / ".venv" / "kafka"
TOPIC = "ATLAS_HOOK"
QUIET = {"enable.metrics.push": False, "log_level": 0}

POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>test</groupId><artifactId>kafka</artifactId><version>1</version>
<dependencies><dependency>
<groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
</dependency></dependencies></project>
"""
SETTINGS = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller_port}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:{port},SASL_SSL://127.0.0.1:{secure_port},CONTROLLER://127.0.0.1:{controller_port}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
log.dirs={home}/log
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
ssl.keystore.type=PEM
ssl.keystore.location={home}/broker.pem
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\
  user_bridge="{password}";
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _jars():
    folder = CACHE / VERSION
    if not folder.exists():
        CACHE.mkdir(exist_ok=True)
        (CACHE / "pom.xml").write_text(POM)
        maven = shutil.which("mvn") or sys.exit("Install mvn: it fetches Kafka.")
        options = ["--quiet", "--batch-mode", f"-DoutputDirectory={CACHE / 'fetching'}"]
        subprocess.run([maven, *options, "dependency:copy-dependencies"], cwd=CACHE, check=True)
        (CACHE / "fetching").rename(folder)
    return folder / "*"


@contextmanager
def running_kafka(home):
    """Yields the variables that tell a test where it is. Its second listener wants TLS and SASL, as Event Hubs does."""
    home.mkdir()
    ports = {name: free_port() for name in ("port", "secure_port", "controller_port")}
    password, pair = secrets.token_hex(12), own_key_pair(home, "127.0.0.1")
    (home / "broker.pem").write_bytes(pair.key + pair.chain)
    (home / "kafka.properties").write_text(SETTINGS.format(home=home.as_posix(), password=password, **ports))
    java = [find_java().parents[2] / "bin/java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", _jars()]
    cluster = ["format", "--cluster-id", "YnJpZGdlLXRlc3RzLTAwMQ", "--config", home / "kafka.properties"]
    with (CACHE / "server.log").open("w") as log:
        subprocess.run([*java, "kafka.tools.StorageTool", *cluster], stdout=log, stderr=log, check=True)
        broker = subprocess.Popen([*java, "kafka.Kafka", home / "kafka.properties"], stdout=log, stderr=log)
    try:
        _wait_for_topic(f"127.0.0.1:{ports['port']}", broker)
        yield {
            "KAFKA_TEST_SERVER": f"127.0.0.1:{ports['port']}",
            "KAFKA_TEST_SECURE_SERVER": f"127.0.0.1:{ports['secure_port']}",
            "KAFKA_TEST_PASSWORD": password,
            "KAFKA_TEST_CA_FILE": str(own_certificate_file(home)),
        }
    finally:
        broker.kill()
        broker.wait()


def _wait_for_topic(server, broker):
    """Asking for a topic creates it."""
    from confluent_kafka import KafkaException, Producer

    deadline, client = time.monotonic() + 120, Producer({"bootstrap.servers": server, **QUIET})
    while broker.poll() is None and time.monotonic() < deadline:
        with suppress(KafkaException):
            if client.list_topics(TOPIC, timeout=2).topics[TOPIC].partitions:
                return
        time.sleep(0.2)
    sys.exit(f"Kafka did not start. See {CACHE / 'server.log'}.")


class SimulatedHook:
    """Applies each message as Atlas's consumer does: it upserts, and tells nobody of a failure."""

    def __init__(self, server, simulator):
        self.server, self.messages, self.is_running = server, [], threading.Event()
        self.refuses = lambda entities: False
        self._simulator, self._has_ended = simulator, False
        self.is_running.set()

    def consume(self):
        from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

        consumer = Consumer({"bootstrap.servers": self.server, "group.id": "atlas", "fetch.wait.max.ms": 20, **QUIET})
        consumer.assign([TopicPartition(TOPIC, 0, OFFSET_BEGINNING)])
        while not self._has_ended:
            if self.is_running.wait(0.05) and (message := consumer.poll(0.05)) and not message.error():
                self._apply(message.value())
        consumer.close()

    def _apply(self, text):
        envelope = json.loads(text)
        assert (envelope["version"], envelope["message"]["type"]) == ({"version": "1.0.0"}, "ENTITY_CREATE_V2")
        body = envelope["message"]["entities"]
        if not self.refuses(body["entities"]):
            self._simulator.call("POST", "/atlas/v2/entity/bulk", body)
        self.messages.append(text)

    def end(self):
        self._has_ended = True


@contextmanager
def simulated_hook(simulator):
    from confluent_kafka import Producer

    owner = Producer({"test.mock.num.brokers": 1, **QUIET})  # The mock lives as long as this client.
    (broker,) = owner.list_topics(TOPIC, timeout=30).brokers.values()
    hook = SimulatedHook(f"{broker.host}:{broker.port}", simulator)
    thread = threading.Thread(target=hook.consume)
    thread.start()
    try:
        yield hook
    finally:
        hook.end()
        thread.join()


def created_through_rest(calls):
    """The types of the entities that these calls create."""
    bodies = (call.body for call in calls if call.method == "POST" and call.path.endswith("/entity/bulk"))
    return {entity["typeName"] for body in bodies for entity in body["entities"] if entity["guid"].startswith("-")}
