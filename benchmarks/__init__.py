"""Every speed target, measured beside its peer in one run. `scripts/benchmark` starts it."""
