"""One renderer a format. Text from a wheel stays text in all of them."""
