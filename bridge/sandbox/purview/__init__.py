"""A simulated Microsoft Purview account: Entra sign-in, collections and the Data Map API, over HTTPS."""

from .atlas import AtlasSimulator
from .calls import Call, DropConnection, Reply
from .quirks import Quirks
from .simulator import PurviewSimulator

__all__ = ["AtlasSimulator", "Call", "DropConnection", "PurviewSimulator", "Quirks", "Reply"]
