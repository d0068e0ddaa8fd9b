"""Finding faults in finished code without running it."""
