"""The HTTPS front."""
