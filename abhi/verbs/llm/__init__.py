"""The optional language model: its client, what it is asked, and what is kept of its answers."""
