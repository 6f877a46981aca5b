"""Takes jobs' events, and writes their lineage to the catalog."""
