"""Talks to Purview: sign-in, types, reading and writing."""
