"""Compares two exports."""
