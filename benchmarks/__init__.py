"""Measures the bridge and two baselines against delayed simulators. docs/speed.md has the method."""
