"""Compares machine code with an IR interpreter."""
