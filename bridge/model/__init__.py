"""The values that every other package speaks in. They are frozen, and do no I/O."""
