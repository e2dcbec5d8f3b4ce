"""Running the compilers for one request, through the cache."""
