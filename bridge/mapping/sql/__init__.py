"""Finds the tables that a base view's SQL query reads, and which of their columns feed each output column."""
