"""Writes the lineage graph as OpenLineage static events."""
