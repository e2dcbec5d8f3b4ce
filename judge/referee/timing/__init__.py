"""What the clocks of all platforms share: samples, their statistics, and throughput."""
