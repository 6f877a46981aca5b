"""A real Atlas, with the part of the simulator's interface that the contract tests use."""

import json
from urllib.parse import parse_qs, unquote, urlsplit

import requests

from bridge.sandbox.purview import Call
from tests.support.data_map import BULK, TYPEDEFS, ok


class RealAtlas:
    """Notes what each reply says was created, so that `clean_up` removes that and nothing else."""

    def __init__(self, url):
        parts = urlsplit(url)
        self.endpoint = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
        self.username, self.password = unquote(parts.username or ""), unquote(parts.password or "")
        self.calls = []
        self._guids, self._types = [], []
        self._session = requests.Session()
        self._session.auth = self.username, self.password

    def settings(self):
        sign_in = {"atlas.username": self.username, "atlas.password": self.password}
        return {"catalog.kind": "atlas", "atlas.url": self.endpoint, **sign_in}

    def call(self, method, path, body=None):
        response = self._session.request(method, f"{self.endpoint}/api{path}", json=body, timeout=120)
        try:
            reply = response.json()
        except ValueError:
            return response.status_code, None
        self._note(reply)
        if response.ok and (method, path) == ("POST", TYPEDEFS):
            groups = ("classificationDefs", "businessMetadataDefs", "entityDefs", "relationshipDefs")
            self._types += [definition["name"] for group in groups for definition in reply.get(group, ())]
        return response.status_code, reply

    def overhear(self, request, reply):
        """A call that the bridge made."""
        if not request.url.startswith(self.endpoint):
            return  # A test may use a simulator too.
        url = urlsplit(request.url)
        self.calls.append(
            Call(
                request.method,
                url.path.removeprefix("/api"),
                parse_qs(url.query),
                json.loads(request.content or "null"),
            )
        )
        self._note(reply)

    def _note(self, reply):
        if isinstance(reply, dict):
            # A glossary and its terms are assigned guids, but are never listed as created.
            created = [entity["guid"] for entity in reply.get("mutatedEntities", {}).get("CREATE", ())]
            created += [reply["guid"]] if "qualifiedName" in reply else []  # The glossary's own API answers so.
            self._guids = list(dict.fromkeys([*self._guids, *created, *reply.get("guidAssignments", {}).values()]))

    def adopt(self, guids):
        """For entities that no reply has announced, because they came through Kafka."""
        self._guids = list(dict.fromkeys([*self._guids, *guids]))

    def _queries(self, guids):
        for start in range(0, len(guids), 100):
            yield f"{BULK}?" + "&".join(f"guid={guid}" for guid in guids[start : start + 100])

    def entities(self):
        found = (entity for query in self._queries(self._guids) for entity in ok(self, "GET", query)["entities"])
        return [entity for entity in found if entity["status"] == "ACTIVE"]

    def clean_up(self):
        # Atlas can answer 500 to deleting a term together with an asset that has it, so the terms go afterwards.
        glossary = [entity["guid"] for entity in self.entities() if entity["typeName"].startswith("AtlasGlossary")]
        for query in self._queries([guid for guid in self._guids if guid not in glossary]):
            ok(self, "DELETE", query)
        for guid in glossary:
            ok(self, "DELETE", f"{BULK}?guid={guid}")
        if self._guids and self._types:
            ok(self, "PUT", "/atlas/admin/purge", self._guids)  # A softly deleted entity still holds its type.
        for name in reversed(self._types):
            self.call("DELETE", f"/atlas/v2/types/typedef/name/{name}")
        self._session.close()
