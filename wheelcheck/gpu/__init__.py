"""What GPU libraries and device code require of a machine."""
