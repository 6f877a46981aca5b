"""The rules file, as values: which assets it matches and what it gives them. No I/O."""
