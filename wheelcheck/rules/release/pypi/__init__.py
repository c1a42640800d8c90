"""What PyPI refuses at upload. The rules follow its server, warehouse, as of August 2026."""
