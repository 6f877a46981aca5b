"""The HTTPS service: the API and the console."""
