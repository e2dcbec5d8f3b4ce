"""The queue as workers see it: leases on jobs, and the sweeper that recovers what a worker drops."""
