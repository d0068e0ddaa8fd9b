"""Machine code as bytes and as text."""
