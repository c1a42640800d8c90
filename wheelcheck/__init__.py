"""Audit and repair Linux wheels without running them."""
