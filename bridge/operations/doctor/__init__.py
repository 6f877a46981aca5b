"""Checks a set-up step by step."""
