"""What an adapter must state. Every catalog speaks Atlas's REST API, so an adapter holds only the differences."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from azure.core.pipeline.policies import SansIOHTTPPolicy

from bridge.config.catalog import CatalogSettings
from bridge.model.capabilities import Capabilities
from bridge.model.entity import Collection


class Reads(Protocol):
    """The calls that an adapter may make. `Http` provides them."""

    def get(self, path: str, query: Sequence[tuple[str, str]] = (), *, base: str = "") -> dict[str, Any]: ...

    def search(self, path: str, body: object) -> dict[str, Any]: ...


@dataclass(frozen=True, kw_only=True)
class SignIn:
    authority: str
    """Who checks the credentials, as messages name it."""
    policy: Callable[[CatalogSettings], SansIOHTTPPolicy[Any, Any]]
    """Builds the step that adds the credentials to each request."""
    describe: Callable[[CatalogSettings], str]
    """Gives the words that follow "Signed in", such as "as admin"."""
    renewals: int
    """How many times one call may sign in afresh after a 401."""


@dataclass(frozen=True, kw_only=True)
class Advice:
    """What the user should do about each failure. Each text is a sentence without its full stop."""

    unauthorized: str
    """For a 401."""
    forbidden: Callable[[str, str], str]
    """For a 403. It is given the endpoint, and the reason that the catalog gave."""
    types_forbidden: str
    """What the account needs in order to write types, as in `signed in with ...`."""
    untrusted: str
    """For a certificate that cannot be verified."""
    sign_in_failed: str
    """For a sign-in that fails before the catalog is called."""
    by_sign_in_code: Mapping[str, str] = field(default_factory=dict)
    """More exact advice, for the codes that a failed sign-in may quote."""


@dataclass(frozen=True, kw_only=True)
class Adapter:
    capabilities: Capabilities
    base_path: str
    """The part of an address between the endpoint and `/atlas/v2`."""
    api_version: str | None
    """The value of the `api-version` parameter, or None if the catalog does not take one."""
    lacking_supertypes: tuple[str, ...]
    """The metamodel's optional supertypes that this catalog does not come with."""
    sign_in: SignIn
    advice: Advice
    search_word: Callable[[Reads, str, Sequence[str]], Mapping[str, str]] = lambda catalog, word, type_names: {}
    """Finds the entities of these types that have the word, in any case. It gives their qualified names, by guid."""
    search_pages: Callable[[Reads, str, int], Iterator[list[str]]]
    """Given a type's name and a page size, yields the guids of that type's entities, one page for each call."""
    asset_link: Callable[[str], str | None]
    """Given the endpoint, gives the address of an asset in the portal, with `{guid}` in it. None if it is not known."""
    list_collections: Callable[[Reads], list[Collection]] = lambda catalog: []
    guess_root: Callable[[str, str | None], str | None] = lambda endpoint, servers_collection: None
    """Gives the root collection's id, for an app that may not list the collections."""
