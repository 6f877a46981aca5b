"""Makes the simulators take time, keep a quota, and count what they are asked."""

import math
import re
import threading
import time
from collections import Counter, defaultdict

from bridge.sandbox.purview import Reply
from bridge.sandbox.purview.steward import upserted

REQUEST_DELAY, ENTITY_DELAY, QUERY_DELAY = 0.050, 0.001, 0.020
BURST_SECONDS = 10
_PER_VIEW = re.compile(r"input_view_name\s*=|DESC VQL (INTERFACE )?VIEW")


class Quota:
    """A token bucket that counts entities. It starts full."""

    def __init__(self, rate, now):
        self._rate, self._left, self._time = rate, rate * BURST_SECONDS, now

    def refusal(self, entities, now):
        """Returns how many whole seconds the client must wait, or 0 if the entities are admitted."""
        self._left = min(self._rate * BURST_SECONDS, self._left + (now - self._time) * self._rate)
        self._time = now
        if entities > self._left:
            return math.ceil((entities - self._left) / self._rate)
        self._left -= entities
        return 0


class Load:
    """Delays each answer. The delay counts from the request's arrival, so it includes the simulator's own work."""

    def __init__(self, denodo, purview, *, delayed=True, quota=None, serialised=False):
        self._scale, self._serialised = float(delayed), serialised
        self._quota = quota and Quota(quota, time.monotonic())
        self._lock, self._current_call = threading.Lock(), threading.local()
        self._parents = defaultdict(threading.Lock)
        self._counts, self._in_flight = Counter(), 0
        purview.before_call, purview.after_call, denodo.around_query = self._before, self._after, self._query

    def take_counts(self):
        with self._lock:
            counts, self._counts = self._counts, Counter()
        return counts

    def _before(self, call):
        sent = upserted(call)
        with self._lock:
            wait = self._quota.refusal(len(sent), time.monotonic()) if self._quota and sent else 0
            delay = REQUEST_DELAY + (0 if wait else ENTITY_DELAY * len(sent))
            self._counts.update(requests=1, writes=call.is_write, throttled=bool(wait), delay=delay)
            self._counts["entities"] += 0 if wait else len(sent)
            if sent:
                self._counts.setdefault("first_write", time.monotonic())
                self._counts["last_write"] = time.monotonic()
            self._in_flight += 1
            self._counts["most_in_flight"] = max(self._counts["most_in_flight"], self._in_flight)
            held = [self._parents[guid] for guid in _parents(sent)] if self._serialised and not wait else []
        for lock in held:
            lock.acquire()
        self._current_call.held, self._current_call.due = held, time.monotonic() + delay * self._scale
        if wait:
            self._after(call)
            return Reply(429, {"error": {"code": "TooManyRequests", "message": "Quota"}}, {"Retry-After": str(wait)})
        return None

    def _after(self, _call):
        time.sleep(max(0, self._current_call.due - time.monotonic()))
        for lock in self._current_call.held:
            lock.release()
        with self._lock:
            self._in_flight -= 1

    def _query(self, _session, query, estate, answer):
        due = time.monotonic() + QUERY_DELAY * self._scale
        with self._lock:
            self._counts.update(queries=1, view_queries=bool(_PER_VIEW.search(query.text)), delay=QUERY_DELAY)
        result = answer(estate)
        time.sleep(max(0, due - time.monotonic()))
        return result


def _parents(entities):
    links = (entity.get("relationshipAttributes") or {} for entity in entities)
    guids = {str(ends[name]["guid"]) for ends in links for name in ("server", "db", "view") if ends.get(name)}
    return sorted(guid for guid in guids if not guid.startswith("-"))
