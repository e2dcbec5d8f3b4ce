"""What the importers share to make one reference, a manifest and statements of another collection's files."""
