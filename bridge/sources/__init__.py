"""Reads a Denodo server, or an export of one, into an Estate."""
