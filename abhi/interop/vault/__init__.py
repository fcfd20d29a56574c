"""Memory as a folder of Markdown notes, for Obsidian and other editors."""
