"""Evaluations: jobs whose problem came with them. They reach no leaderboard, and are removed after a time."""
