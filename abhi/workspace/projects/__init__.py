"""Projects: which repository each name stands for, and renaming or merging them. `spec/projects.md` has the rules."""
