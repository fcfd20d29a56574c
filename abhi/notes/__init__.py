"""A repository's memory as files: the form of a note, the `.waggle` folder, and its policy. See `spec/notes.md`."""
