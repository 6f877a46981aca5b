"""The settings for scheduled syncs."""

from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import NamedTuple

from bridge.config.cron import Cron
from bridge.config.declarations import ScheduleKeys
from bridge.config.fields import check_readable, resolve_path
from bridge.config.values import Values
from bridge.model.errors import Rejected
from bridge.model.request import MAX_BYTES, SyncRequest, parse_request, read_json


class Job(NamedTuple):
    name: str
    cron: str
    request: SyncRequest


@dataclass(frozen=True)
class ScheduleSettings:
    jobs: tuple[Job, ...] = ()
    time_zone: tzinfo = UTC
    paused: bool = False


def read_schedule(values: Values) -> ScheduleSettings:
    keys = values.section(ScheduleKeys)
    jobs = []
    for name, cron in keys.crons.items():
        cron_key, request_key = f"schedule.cron.{name}", f"schedule.request.{name}"
        try:
            Cron(cron.strip())
        except ValueError as cause:
            values.problem(cron_key, f"is no cron expression ({cause}). 0 2 * * * is 02:00 each day")
        if not values.is_set(request_key):
            values.problem(cron_key, f"has no request. Give {request_key}: a file such as input.json, or JSON")
        elif request := _request(values, request_key):
            jobs.append(Job(name, cron.strip(), request))
    for name in keys.requests:
        if not values.is_set(f"schedule.cron.{name}"):
            values.problem(f"schedule.request.{name}", f"is set, but schedule.cron.{name} is not")
    return ScheduleSettings(tuple(jobs), keys.time_zone, keys.paused)


def _request(values: Values, key: str) -> SyncRequest | None:
    text = (values.text(key) or "").strip()
    try:
        is_json = text.startswith("{")
        data = text.encode()
        if not is_json:
            with check_readable(resolve_path(text, values.file.parent)).open("rb") as stream:
                data = stream.read(MAX_BYTES + 1)
        return parse_request(read_json(data))
    except Rejected as error:
        values.problem(key, f"is not a valid request. {error.message}")
    except ValueError as error:
        values.problem(key, str(error))
    return None
