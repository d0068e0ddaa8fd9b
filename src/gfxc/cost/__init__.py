"""Prices of IR instructions."""
