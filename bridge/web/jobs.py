"""The routes on which jobs send their lineage."""

import json
from collections.abc import Callable
from typing import Any

from flask import Response, request
from werkzeug.exceptions import RequestEntityTooLarge

from bridge.config.roles import Role
from bridge.mapping.jobs import process_id
from bridge.operations.service import Service
from bridge.sources.jobs.documents import MAX_SENT_BYTES, read_body, too_large
from bridge.web.access import Access
from bridge.web.models import Accepted, AnyJson, JobProblem, Jobs, SplinePlanId

INTAKE_PATHS = ("/api/v1/lineage", "/spline/execution-plans", "/spline/execution-events")
_SPLINE_HEADERS = {
    "ABSA-Spline-API-Version": "1.1",
    "ABSA-Spline-API-LTS-Version": "1.1",
    "ABSA-Spline-Accept-Request-Encoding": "gzip",
}
_MAX_PROBLEMS = 1000


def add_job_routes(route: Callable[..., Callable[[Any], None]], service: Service, access: Access) -> None:
    worker, prefix = service.jobs, service.settings.prefix

    def document() -> Any:
        access.admit(request, Role.LINEAGE)
        request.max_content_length = MAX_SENT_BYTES + 1
        try:
            return read_body(request.get_data(), request.headers.get("Content-Encoding", ""))
        except RequestEntityTooLarge:
            raise too_large(f"The body is over {MAX_SENT_BYTES:,} bytes") from None

    def created(body: object) -> Response:
        return Response(json.dumps(body), 201, mimetype="application/json")

    @route("POST", "/api/v1/lineage", {201: Accepted}, body=AnyJson)
    def take_openlineage() -> Response:
        """Stores an OpenLineage event, or a list of them. The catalog gets their lineage soon after."""
        return created({"accepted": worker.intake.take_openlineage(document())})

    @route("GET", "/spline/status", {200: None})
    def spline_status() -> Response:
        """Tells the Spline agent, which asks with HEAD, which version of its protocol to speak."""
        access.admit(request, Role.LINEAGE)
        return Response("ok", headers=_SPLINE_HEADERS, mimetype="text/plain")

    @route("POST", "/spline/execution-plans", {201: SplinePlanId}, body=AnyJson)
    def take_spline_plan() -> Response:
        """Stores a Spline execution plan, and returns its id."""
        return created(worker.intake.take_spline_plan(document()))

    @route("POST", "/spline/execution-events", {201: Accepted}, body=AnyJson)
    def take_spline_events() -> Response:
        """Stores a list of Spline execution events."""
        return created({"accepted": worker.intake.take_spline_events(document())})

    @route("GET", "/api/jobs", {200: Jobs})
    def list_jobs() -> Response:
        """Says how much of the jobs' lineage waits to be written, and what could not be linked."""
        access.admit(request)
        steps = worker.store.all_steps()
        problems = [
            JobProblem(
                asset=process_id(each.step.job, each.step.output).qualified(prefix),
                unlinked=list(each.unlinked),
                refusal=each.refusal,
            )
            for each in steps
            if each.unlinked or each.refusal
        ]
        status = Jobs(
            waiting=worker.store.backlog(),
            processes=len(steps),
            message=worker.problem,
            problems=problems[:_MAX_PROBLEMS],
        )
        return Response(status.model_dump_json(by_alias=True), mimetype="application/json")
