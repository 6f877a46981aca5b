"""The ways in which the simulated server fails."""


class EstateFileError(Exception):
    """The estate file is missing or malformed."""


class VqlError(Exception):
    """Fails one statement with this message. The connection stays usable."""


class DropConnection(Exception):
    """Closes the client's socket without an answer."""
