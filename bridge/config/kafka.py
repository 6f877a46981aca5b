"""The settings for publishing through Kafka."""

from dataclasses import dataclass, field
from pathlib import Path

from bridge.config.declarations import KafkaKeys
from bridge.config.fields import is_loopback
from bridge.config.values import Values


@dataclass(frozen=True)
class KafkaSettings:
    servers: str
    topic: str
    protocol: str
    mechanism: str
    username: str | None
    password: str | None = field(repr=False)
    ca_file: Path | None
    timeout: int


def read_kafka(values: Values) -> KafkaSettings | None:
    keys = values.section(KafkaKeys)
    if not keys.servers:
        return None
    brokers = [broker.strip() for broker in keys.servers.split(",")]
    is_local = all(is_loopback(broker.rpartition(":")[0].strip("[]")) for broker in brokers)
    usual = ("SASL_" if keys.username else "") + ("PLAINTEXT" if is_local and not keys.ca_file else "SSL")
    protocol = keys.protocol or usual
    if protocol.endswith("PLAINTEXT") and not (is_local or keys.allow_insecure):
        values.problem(
            "atlas.kafka.security.protocol", "has no TLS. Use SSL or SASL_SSL, or set atlas.kafka.allow-insecure=true"
        )
    if protocol.startswith("SASL"):
        values.require("atlas.kafka.sasl.username", "the user that SASL signs in as")
        values.require("atlas.kafka.sasl.password", "that user's password")
    return KafkaSettings(
        ",".join(brokers),
        keys.topic,
        protocol,
        keys.mechanism,
        keys.username,
        keys.password,
        keys.ca_file,
        keys.timeout,
    )
