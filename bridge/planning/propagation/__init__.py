"""Follows tags and classifications down the column lineage, for a sync and for the reports."""
