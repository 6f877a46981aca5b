"""Reads application.properties into typed settings."""
