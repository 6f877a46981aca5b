"""The form that previews a sync, and messages in that form's words."""

from typing import Any

from werkzeug.datastructures import MultiDict

from bridge.model.request import ALL
from bridge.outputs.advice import reword

LABELS = {
    "databases": "Databases",
    "collectionForNew": "Collection for new databases",
    "onObsolete": "Keep obsolete assets, and sync the rest",
    "exportComplete": "The export is complete",
    "full": "Read every view's lineage again",
    "collectionId": "Collection for these databases",
    "moveAssets": "Move existing assets",
    "moveStrays": "Move strays to their views",
    "prune": "Also delete excluded and restored assets",
    "rebind": "Accept the server's new address",
    "newPrefix": "Accept a second prefix",
    "dropDatabases": "Dropped databases",
    "maxDeletions": "Most assets to delete",
    "graceDays": "Days of grace",
}
"""By the request's key, which is also the name of the field."""


def request_from(form: MultiDict[str, str]) -> dict[str, Any]:
    body: dict[str, Any] = {key: text for key in LABELS if (text := form.get(key, "").strip())}
    body["databases"] = [*form.getlist("database"), *_names(body.get("databases", ""))] or [ALL]
    return body | {"dropDatabases": _names(body.get("dropDatabases", "")), "dryRun": True}


def in_form_words(message: str) -> str:
    def label(key: str, value: str | None) -> str:
        if key not in LABELS:
            return "an approved deletion" if key == "forceDeletion" else key
        return f"“{LABELS[key]}”" + (f" at {value}" if value and value.isdecimal() else "")

    message = message.replace('send "forceDeletion": true', "approve the deletion").replace(' by its "planId"', "")
    message = message.replace("Send the same request again", "Preview and approve it again")
    return reword(message, "preview with", label).replace("dry run", "preview")


def _names(text: str) -> list[str]:
    return [name for part in text.split(",") if (name := part.strip())]
