"""Measurements of speed, memory and accuracy. No test depends on them."""
