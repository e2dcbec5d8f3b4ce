"""The trusted process's part in a judgement: it starts the match, applies the rules, and runs sweeps."""
