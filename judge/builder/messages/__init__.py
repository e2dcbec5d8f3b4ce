"""What a contestant is told about a build."""
