"""Machine code and the passes on it."""
