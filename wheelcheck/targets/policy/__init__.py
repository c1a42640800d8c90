"""The policies behind platform tags, and the symbols of the system libraries behind those."""
