"""Bringing memory in from other tools, and taking it out."""
