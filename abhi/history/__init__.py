"""Local history: commits and the names that point at them. None of it leaves the machine."""
