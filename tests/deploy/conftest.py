# scripts/test-deployment runs these. They take far longer than all other tests together.
collect_ignore = ["live"]
