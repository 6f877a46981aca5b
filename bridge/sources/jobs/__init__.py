"""Reads what jobs send about their runs: OpenLineage's events, and the Spline agent's plans and events."""
