"""Readers for what other tools export. They stream plain records and store nothing; `reading` is the way in."""
