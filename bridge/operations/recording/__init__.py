"""Puts runs into the history."""
