"""The names that Purview's scanners may have given a file, or the set of files that it belongs to."""

import re
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from bridge.mapping.linking import Candidate, Linking
from bridge.mapping.resource_sets import resource_set_paths
from bridge.model.location import S3_HOST, Location


class _FileStore(NamedTuple):
    host_pattern: str
    scheme: str
    file_type: str
    set_type: str
    folder_type: str


_STORES = (
    _FileStore(r"\.blob\.core\.", "https", "azure_blob_path", "azure_blob_resource_set", "azure_blob_path"),
    _FileStore(
        r"\.dfs\.core\.",
        "https",
        "azure_datalake_gen2_path",
        "azure_datalake_gen2_resource_set",
        "azure_datalake_gen2_path",
    ),
    _FileStore(r"\.file\.core\.", "https", "azure_file", "azure_file_resource_set", "azure_file_directory"),
    _FileStore(
        r"\.azuredatalakestore\.",
        "adl",
        "azure_datalake_gen1_path",
        "azure_datalake_gen1_resource_set",
        "azure_datalake_gen1_path",
    ),
)
_S3 = _FileStore("", "s3", "aws_s3_v2_object", "aws_s3_v2_resource_set", "aws_s3_v2_directory")


def file_candidates(location: Location, linking: Linking) -> tuple[Candidate, ...]:
    """Returns the names to look up, or none if Purview does not scan the store.

    The best come first: the exact path, the user's patterns, the resource-set forms, and then the folder.
    """
    ranked: list[tuple[int, Candidate]] = []
    for host in linking.hosts(location.host):
        ranked += _ranked_candidates(location, host, linking)
    ranked.sort(key=itemgetter(0))
    return tuple(dict.fromkeys(candidate for _, candidate in ranked))


def s3_object(location: Location, host: str) -> tuple[str, str] | None:
    """Returns the bucket and the key, or None if the location is not in S3."""
    if location.scheme in ("s3", "s3a", "s3n"):
        return host, location.path or ""
    if match := S3_HOST.fullmatch(host):
        bucket, _, key = f"{match[1] or ''}/{location.path}".lstrip("/").partition("/")
        return bucket, key
    return None


def _ranked_candidates(location: Location, host: str, linking: Linking) -> Iterator[tuple[int, Candidate]]:
    """Yields each candidate with its rank. Rank 0 is the best."""
    store = next((store for store in _STORES if re.search(store.host_pattern, host)), None)
    path = f"{location.database or ''}/{location.path}"
    if in_s3 := s3_object(location, host):
        store, (host, path) = _S3, in_s3
    if store is None:
        return
    segments = [segment.strip() for segment in path.split("/") if segment.strip()]
    # A container's name is never replaced by a pattern.
    kept = 1 if store.scheme == "https" else 0
    root, segments = "/".join([f"{store.scheme}://{host}", *segments[:kept]]), segments[kept:]
    is_file = bool(segments) and not path.endswith("/") and "." in segments[-1]
    if is_file:
        stem, dot, extension = segments[-1].rpartition(".")
        segments[-1] = stem + dot + extension.lower()

    exact = "/".join([root, *segments])
    if segments and not path.endswith("/"):
        yield 0, Candidate(store.file_type, _without_braces(exact))
    for pattern in linking.file_patterns:
        if _matches(pattern, exact):
            yield 1, Candidate(store.set_type, pattern)
    for form in resource_set_paths(segments, is_file=is_file):
        yield 2, Candidate(store.set_type, f"{root}/{form}")
    if is_file and segments[-1].endswith((".parquet", ".orc", ".avro", ".delta")):
        # Spark writes a folder under such a name.
        yield 2, Candidate(store.set_type, f"{exact}/{{SparkPartitions}}")
        yield 3, Candidate(store.folder_type, f"{_without_braces(exact)}/")
    folder_segments = segments[:-1] if is_file else segments
    folder = _without_braces("/".join([root, *folder_segments]))
    # A link to a whole bucket or container would say nothing about the data.
    if folder != root:
        yield 3, Candidate(store.folder_type, f"{folder}/")
        yield 3, Candidate(store.folder_type, folder)


def _without_braces(name: str) -> str:
    return name.replace("{", "%7B").replace("}", "%7D")


def _matches(pattern: str, name: str) -> bool:
    """A {Placeholder} matches text within one segment, and a final {SparkPartitions} matches the rest."""
    head = pattern.removesuffix("/{SparkPartitions}")
    expression = "[^/]+".join(map(re.escape, re.split(r"(?:\{\w+\})+", head)))
    return re.fullmatch(expression + ("(/.*)?" if head != pattern else ""), name) is not None
