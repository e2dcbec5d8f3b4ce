"""Importing a submission in a confined process, with its builds answered by what the builder has compiled."""
