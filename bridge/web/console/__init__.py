"""The web console. Its pages are rendered on the server."""
