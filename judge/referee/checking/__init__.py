"""What the right answer to a call is, and whether a player's answer is near enough to it."""
