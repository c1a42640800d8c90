"""ZIP archives and wheel metadata to structures, with every size bounded."""
