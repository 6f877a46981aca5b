"""The settings for jobs' lineage."""

from collections.abc import Mapping
from dataclasses import dataclass

from bridge.config.declarations import JobKeys
from bridge.config.values import Values
from bridge.model.location import locate


@dataclass(frozen=True)
class JobSettings:
    mounts: Mapping[str, str]
    makes_placeholders: bool
    collection: str | None
    max_queue: int


def read_jobs(values: Values) -> JobSettings:
    keys, mounts = values.section(JobKeys), {}
    for name, text in keys.mounts.items():
        path, _, uri = text.strip().rpartition(" ")
        location = locate(uri) if "://" in uri else None
        if path and location and location.path is not None:
            mounts[path.strip().removeprefix("dbfs:").rstrip("/")] = uri.rstrip("/")
        else:
            example = "/mnt/gold abfss://gold@acme.dfs.core.windows.net"
            values.problem(f"jobs.mount.{name}", f"must be a path and the URI that it stands for, such as: {example}")
    return JobSettings(mounts, keys.placeholders, keys.collection, keys.max_queue)
