"""Names a job's process, and says what the rules see of it."""

import hashlib
import json
import re

from bridge.mapping.desired import shorten
from bridge.mapping.rules.match import Subject
from bridge.model.jobs import Dataset, Job
from bridge.model.names import JOBS, AssetId
from metamodel import Kind

_MAX_PART_BYTES = 150
"""So the whole name can always be looked up in a URL."""
_PARTITIONS = re.compile(r"/\w+=.*")
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d[-_/]?[01]\d[-_/]?[0-3]\d(?:[-_/T:]?\d\d){0,3}(?!\d)")


def process_id(job: Job, output: Dataset) -> AssetId:
    """This is a stored format. The digest keeps apart what differs only in case, or in a part that is cut."""
    output = _without_partition(output)
    digest = hashlib.sha256(json.dumps([job, output]).encode()).hexdigest()[:12]
    namespace, name, last = (shorten(part, _MAX_PART_BYTES) for part in (*job, short_name(output)))
    return AssetId(Kind.JOB, f"{JOBS}.{namespace}", name, f"{last}-{digest}")


def _without_partition(output: Dataset) -> Dataset:
    """A job that writes to a new folder every day still has one output."""
    if "/" not in output.name:
        return output
    return output._replace(name=_DATE.sub("DATE", _PARTITIONS.sub("", output.name)).strip("/"))


def overflow_id(process: AssetId, number: int) -> AssetId:
    """Of a process that holds more of a large column mapping. The first has the number 2."""
    return process._replace(detail=f"{process.detail}-{number}")


def short_name(dataset: Dataset) -> str:
    return dataset.name.rstrip("/").rpartition("/")[2] or dataset.namespace


def subject_of(job: Job, output: Dataset) -> Subject:
    return Subject(("job",), job.namespace, job.name, view=output.name)
