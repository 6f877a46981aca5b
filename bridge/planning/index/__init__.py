"""Uses the index to leave views out of a plan, and says what it should remember of one."""
