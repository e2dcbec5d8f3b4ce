"""Renaming and deleting accounts, problems and contests. Each module has `dependents_of`, `rename` and `delete`."""
