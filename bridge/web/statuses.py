"""The HTTP status for each status and error code of a reply."""

_BY_STATUS = {
    "synced": 200,
    "planned": 200,
    "halted": 409,
    "busy": 409,
    "rejected": 400,
    "failed": 502,
    "partial": 502,
}
_BY_CODE = {
    "unauthorized": 401,
    "forbidden": 403,
    "unknown_asset": 404,
    "unknown_run": 404,
    "history_too_short": 404,
    "not_running": 409,
    "paused_in_settings": 409,
    "parent_missing": 409,
    "too_large": 413,
    "not_json": 415,
    "unknown_database": 422,
    "database_unnamed": 422,
    "unknown_collection": 422,
    "invalid_rename": 422,
    "ambiguous_collection": 422,
    "queue_full": 429,
    "internal_error": 500,
    "stopped": 503,
    "sso_unavailable": 503,
}


def http_status(status: str, code: str | None) -> int:
    return _BY_CODE.get(code or "", _BY_STATUS[status])
