"""Takes assets and curation from one place to another, as a snapshot's records."""
