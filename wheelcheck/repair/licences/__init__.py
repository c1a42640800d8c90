"""Find the package that each bundled library came from, and the licence texts to carry."""
