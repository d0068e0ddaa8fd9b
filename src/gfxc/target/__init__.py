"""Hardware facts: processors, instructions, waits and hazards."""
