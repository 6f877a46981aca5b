"""Compares desired assets with existing ones, and checks the result. No I/O."""
