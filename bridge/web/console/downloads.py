"""Files that a page offers."""

from collections.abc import Iterable

from flask import Response

_MEDIA_TYPES = {"csv": "text/csv", "json": "application/json", "md": "text/markdown"}


def download(file_name: str, content: Iterable[str] | bytes) -> Response:
    """The name goes into a header, so it must hold no user's text."""
    body = content if isinstance(content, bytes) else (line.encode(errors="replace") for line in content)
    headers = {"Content-Disposition": f"attachment; filename={file_name}"}
    return Response(body, mimetype=_MEDIA_TYPES[file_name.rpartition(".")[2]], headers=headers)
