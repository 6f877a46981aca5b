"""Reads the structure of any database that has a JDBC driver. It reads no row of data."""
