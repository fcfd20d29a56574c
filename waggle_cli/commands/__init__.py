"""One module for each command, exposing `command`."""
