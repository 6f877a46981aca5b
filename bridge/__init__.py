"""Keeps Microsoft Purview's catalog in step with a Denodo server."""
