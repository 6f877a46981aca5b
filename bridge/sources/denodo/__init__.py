"""Reads a Denodo server into an Estate."""
