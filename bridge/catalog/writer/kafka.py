"""Sends messages to the topic that the catalog reads. It knows only that the broker has taken them."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import certifi

from bridge.config.kafka import KafkaSettings
from bridge.model.errors import BridgeError, Rejected, Stopped
from bridge.model.findings import Finding, failure
from bridge.model.redaction import quote_cause

MAX_MESSAGE_BYTES = 990_000
"""Atlas splits a message over 999,488 bytes, which Purview is not known to join. Event Hubs allows little more."""
_MAX_UNSENT = 20
"""A message's time-out runs from when it is queued, so few are."""
_QUIET = logging.Logger("librdkafka")
_QUIET.addHandler(logging.NullHandler())
"""The client's own log would go to standard error. Its errors are reported anyway."""


class Publisher:
    def __init__(self, settings: KafkaSettings, stop: threading.Event) -> None:
        if find_spec("confluent_kafka") is None:
            advice = "Run pip install '.[kafka]' in the bridge's clone, or remove atlas.kafka.bootstrap.servers"
            raise Rejected("extra_missing", f"Publishing through Kafka needs its client library. {advice}.")
        from confluent_kafka import KafkaException, Producer

        self._settings, self._stop, self._client_error = settings, stop, KafkaException
        self._last_error: Any = None
        self._failure: Any = None
        self.delivered = 0
        try:
            self._producer = Producer(self._configuration())
        except KafkaException as error:
            raise self._error(error.args[0]) from None

    def _configuration(self) -> dict[str, Any]:
        settings = self._settings
        configuration: dict[str, Any] = {
            "bootstrap.servers": settings.servers,
            "security.protocol": settings.protocol,
            "client.id": "denodo-purview-bridge",
            "acks": "all",
            "max.in.flight.requests.per.connection": 1,  # A retry must not overtake the message after it.
            "message.timeout.ms": 1000 * settings.timeout,
            "connections.max.idle.ms": 180_000,  # Event Hubs silently closes a connection after 240 idle seconds.
            "enable.metrics.push": False,
            "error_cb": self._on_error,
            "logger": _QUIET,
        }
        if settings.protocol.endswith("SSL"):
            configuration["ssl.ca.location"] = str(settings.ca_file or certifi.where())
        if settings.protocol.startswith("SASL"):
            sign_in = {"sasl.username": settings.username, "sasl.password": settings.password}
            configuration |= {"sasl.mechanism": settings.mechanism, **sign_in}
        return configuration

    def publish(self, messages: Iterable[bytes]) -> None:
        """Returns when the broker has them all. They go to one partition, which keeps their order."""
        for message in messages:
            self._wait(_MAX_UNSENT)
            try:
                self._producer.produce(self._settings.topic, message, partition=0, on_delivery=self._on_delivery)
            except self._client_error as error:
                raise self._error(error.args[0]) from None
        self._wait(0)

    def check_topic(self) -> None:
        deadline = time.monotonic() + min(self._settings.timeout, 15)
        while True:
            try:
                topic = self._producer.list_topics(timeout=2).topics.get(self._settings.topic)
            except self._client_error as error:
                self._producer.poll(0)
                if self._failure or time.monotonic() > deadline:
                    raise self._error(self._failure or error.args[0]) from None
            else:
                if topic is None:
                    raise self._error(f"it has no topic {self._settings.topic} that the user may see")
                return

    def close(self) -> None:
        self._producer.purge()
        self._producer.poll(0)

    def _wait(self, most_unsent: int) -> None:
        self._producer.poll(0)
        while len(self._producer) > most_unsent and not self._failure:
            if self._stop.is_set():
                raise Stopped
            self._producer.poll(0.1)
        if self._failure:
            raise self._error(self._failure)

    def _on_delivery(self, error: Any, _message: object) -> None:
        self._failure = self._failure or error
        self.delivered += error is None

    def _on_error(self, error: Any) -> None:
        """The client would go on trying a wrong password or certificate until the time-out."""
        if error.name() in ("_AUTHENTICATION", "_SSL"):
            self._failure = self._failure or error
        elif error.name() != "_ALL_BROKERS_DOWN":
            self._last_error = error

    def _error(self, error: Any) -> BridgeError:
        texts = (each if isinstance(each, str) else each.str() for each in (error, self._last_error) if each)
        cause = quote_cause("; ".join(texts), [self._settings.password])
        advice = "Check the atlas.kafka.* settings, the broker and the network"
        return BridgeError("kafka_failed", f"Kafka at {self._settings.servers} cannot be used: {cause}. {advice}.")


def check_kafka(settings: KafkaSettings) -> Iterator[Finding]:
    """For `doctor`. Only `--probe` shows that the catalog reads the topic."""
    try:
        with closing(Publisher(settings, threading.Event())) as publisher:
            publisher.check_topic()
    except BridgeError as error:
        yield failure("Kafka", error.message)
    else:
        yield Finding("Kafka", "ok", f"The broker has the topic {settings.topic}.")
