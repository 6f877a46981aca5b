"""The account's collections, and the API that lists them."""

import secrets
import string

from .calls import Call, Json, gateway_error

API_VERSION = "2019-11-01-preview"
# Small, so that a client which ignores nextLink misses a collection even in a fresh account.
_PAGE_SIZE = 2


class Collections:
    """A root, which is named after the account, and its direct children."""

    def __init__(self, root: str, endpoint: str) -> None:
        self.root = root
        self._endpoint = endpoint
        self._friendly_names = {root: root}

    def add(self, friendly_name: str) -> str:
        name = self.root
        while name in self._friendly_names:
            name = "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(6))
        self._friendly_names[name] = friendly_name
        return name

    def remove(self, name: str) -> None:
        del self._friendly_names[self.require(name)]

    def require(self, name: str) -> str:
        if name not in self._friendly_names:
            raise gateway_error(404, "CollectionNotFound", f"There is no collection '{name}'")
        return name

    def describe(self, name: str) -> Json:
        described: Json = {
            "name": self.require(name),
            "friendlyName": self._friendly_names[name],
            "collectionProvisioningState": "Succeeded",
        }
        if name != self.root:
            described["parentCollection"] = {"referenceName": self.root, "type": "CollectionReference"}
        return described

    def page(self, call: Call) -> Json:
        token = call.parameter("$skipToken", "0")
        if not token.isdecimal():
            raise gateway_error(400, "InvalidSkipToken", "The $skipToken did not come from a nextLink")
        names = list(self._friendly_names)
        start, end = int(token), int(token) + _PAGE_SIZE
        page: Json = {"value": [self.describe(name) for name in names[start:end]], "count": len(names)}
        if end < len(names):
            query = f"api-version={API_VERSION}&$skipToken={end}"
            page["nextLink"] = f"{self._endpoint}/account/collections?{query}"
        return page
