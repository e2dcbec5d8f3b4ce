"""Where a submission runs. Each folder defines `PLATFORM`, a `device.Platform`, and is found by its name."""
