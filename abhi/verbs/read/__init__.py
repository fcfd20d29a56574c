"""Verbs that read a file, a commit or the working graph, and change nothing."""
