"""Reads a VQL export into an Estate, and compares two exports."""
