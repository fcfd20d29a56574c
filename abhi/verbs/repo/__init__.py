"""Verbs for a repository's memory: the notes in its `.waggle` folder, which follow git."""
