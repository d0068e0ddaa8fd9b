"""Runs code objects on the CPU."""
