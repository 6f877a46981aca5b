"""Answers questions about Denodo and the catalog together: the reports, and what to write back to Denodo."""
