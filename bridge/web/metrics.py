"""Prometheus metrics. They come from the history, so they survive a restart and include command-line syncs."""

from collections.abc import Iterator
from datetime import datetime

from flask import Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from bridge.operations.service import Service


def metrics_page(service: Service) -> Response:
    return Response(generate_latest(_Metrics(service)), content_type=CONTENT_TYPE_LATEST)


class _Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        history = self._service.history
        success = GaugeMetricFamily(
            "bridge_last_success_timestamp_seconds",
            "When the database was last synced successfully",
            labels=["database"],
        )
        obsolete = GaugeMetricFamily(
            "bridge_obsolete_assets", "Assets that are gone from Denodo but still in the catalog", labels=["database"]
        )
        unread = GaugeMetricFamily(
            "bridge_database_unread", "1 if the last sync could not read the database", labels=["database"]
        )
        status = GaugeMetricFamily(
            "bridge_database_status", "1 for how the database's last sync ended", labels=["database", "status"]
        )
        for database in history.databases():
            status.add_metric([database.name, database.last_status], 1)
            success.add_metric(
                [database.name],
                datetime.fromisoformat(database.last_success).timestamp() if database.last_success else 0,
            )
            obsolete.add_metric([database.name], database.obsolete)
            unread.add_metric([database.name], database.unread)
        yield from (success, obsolete, unread, status)

        totals = history.totals()
        for name, label, values, meaning in (
            (
                "runs",
                "status",
                ("synced", "halted", "busy", "rejected", "failed", "partial"),
                "Syncs, excluding dry runs",
            ),
            ("changes", "action", ("created", "updated", "deleted"), "Assets written"),
        ):
            counter = CounterMetricFamily(f"bridge_{name}", meaning, labels=[label])
            for value in values:
                counter.add_metric([value], totals.get(f"{name}/{value}", 0))
            yield counter
        yield CounterMetricFamily(
            "bridge_catalog_requests", "Requests that syncs and dry runs sent to the catalog", totals.get("requests", 0)
        )
        yield CounterMetricFamily(
            "bridge_catalog_throttled", "Requests that the catalog answered with 429", totals.get("throttled", 0)
        )
        yield GaugeMetricFamily(
            "bridge_job_events_waiting",
            "Jobs' events that the catalog does not have yet",
            self._service.jobs.store.backlog(),
        )
        yield GaugeMetricFamily(
            "bridge_schedule_paused", "1 while the schedule is paused", self._service.schedule.state().paused
        )
