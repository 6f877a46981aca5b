"""The calls that `doctor` makes to the catalog. They return plain values, so the catalog's JSON stays here."""
