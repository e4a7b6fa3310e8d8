"""One fit: its configuration, its set-up, its run, and resuming it."""
