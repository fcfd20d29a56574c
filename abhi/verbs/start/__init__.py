"""Checking and repairing an installation."""
