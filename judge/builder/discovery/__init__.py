"""Finding out which extensions a Python file wants built, by a confined dry run of it."""
