"""The pages that make and show reports."""

from flask import Blueprint, Response, abort, g, render_template, request
from werkzeug import Response as BaseResponse

from bridge.analysis.report import Format
from bridge.operations.report_runs import ReportRun, ReportRuns
from bridge.operations.reports import REPORTS
from bridge.operations.service import Service
from bridge.outputs.report import write_report
from bridge.state.records import Progress
from bridge.web.console.charts import charts_of
from bridge.web.console.downloads import download
from bridge.web.console.once import Once
from bridge.web.console.paging import page_of, redirect_to
from bridge.web.console.progress import Status, status_of

_FORMATS: dict[str, Format] = {"csv": "csv", "json": "json", "md": "markdown"}
_SUBJECTS = ("tag", "classification", "view", "column")


def add_report_pages(console: Blueprint, service: Service) -> None:
    runs, prefix = ReportRuns(service), service.settings.prefix
    once = Once(lambda run: next((other.status for other in runs.latest() if other.id == run), None))

    @console.get("/reports")
    def reports() -> str:
        return render_template("reports.html", kinds=REPORTS, runs=runs.latest(), databases=service.history.databases())

    @console.post("/reports")
    def make_report() -> BaseResponse:
        form = request.form
        if (name := form.get("report", "")) not in REPORTS:
            abort(404)
        arguments: dict[str, object] = {"database": [name for name in form.getlist("database") if name]}
        if form.get("subject") in _SUBJECTS:
            arguments[form["subject"]] = form.get("value", "").strip()
        query = REPORTS[name].query.parse(arguments)
        return redirect_to("report", run=once.start(lambda: runs.start(name, query, g.session.caller.name).id))

    @console.get("/reports/<run>")
    def report(run: str) -> str:
        found = runs.find(run)
        status = _status(found)  # It is taken first, because the report may be made at any moment.
        if (made := found.report) is None:
            return render_template("report.html", run=found, status=status)
        charts = charts_of(found.name, made, prefix)
        return render_template("report.html", run=found, report=made, charts=charts, page=page_of(made.rows.rows))

    @console.get("/reports/<run>/progress")
    def report_progress(run: str) -> dict[str, object]:
        return _status(runs.find(run))._asdict()

    @console.post("/reports/<run>/cancel")
    def cancel_report(run: str) -> BaseResponse:
        if (found := runs.find(run)).is_running:
            found.cancelled_by = found.cancelled_by or g.session.caller.name
            found.stop.set()
        return redirect_to("report", run=run)

    @console.get("/reports/<run>/download")
    def report_file(run: str) -> Response:
        found, ending = runs.find(run), request.args.get("format", "csv")
        if found.report is None or ending not in _FORMATS:
            abort(404)
        return download(f"{found.name}.{ending}", write_report(found.report, _FORMATS[ending], prefix))


def _status(run: ReportRun) -> Status:
    progress = Progress(step="reading the source and the catalog")
    return status_of(progress, run.cancelled_by, run.catalog_silence(), is_running=run.is_running)
