"""Reads application.properties, the environment and the -D arguments into typed settings.

`declarations.py` declares each setting, and `values.py` finds and validates its value. The `read_*` functions check
settings against each other, and build the frozen objects that the rest of the bridge uses.
"""
