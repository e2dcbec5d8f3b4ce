"""Stand-ins for torch's C++ headers, which take most of a minute to compile."""
