"""The settings for scheduled syncs."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from bridge.config.values import Values
from bridge.model.errors import Rejected
from bridge.model.request import SyncRequest, parse_request, read_json
from bridge.model.text import suggestion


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
    requests = {key: name for key, name, _ in values.members("schedule.request")}
    jobs = []
    for key, name, cron in values.members("schedule.cron"):
        try:
            next(CronSim(cron, datetime.now(UTC)))
        except (CronSimError, StopIteration) as error:
            values.problem(key, f"is no cron expression ({error or 'it never fires'}). 0 2 * * * is 02:00 each day")
        request_key = key.replace(".cron.", ".request.", 1)
        if requests.pop(request_key, None) is None:
            values.problem(key, f"has no request. Give schedule.request.{name}: a file such as input.json, or JSON")
        elif request := _request(values, request_key):
            jobs.append(Job(name, cron.strip(), request))
    for key, name in requests.items():
        values.problem(key, f"is set, but schedule.cron.{name} is not")
    return ScheduleSettings(tuple(jobs), _time_zone(values), values.flag("schedule.paused"))


def _request(values: Values, key: str) -> SyncRequest | None:
    text = (values.text(key) or "").strip()
    try:
        if text.startswith("{"):
            return parse_request(read_json(text.encode()))
        if file := values.existing_file(key):
            return parse_request(read_json(file.read_bytes()))
    except Rejected as error:
        values.problem(key, f"is no valid request. {error.message.rstrip('.')}")
    return None


def _time_zone(values: Values) -> tzinfo:
    name, known = values.text("schedule.time-zone") or "", available_timezones()
    if name in known:
        return ZoneInfo(name)
    values.problem("schedule.time-zone", f"must be a zone such as Europe/Madrid.{suggestion(name, known)}".rstrip(".?"))
    return UTC
