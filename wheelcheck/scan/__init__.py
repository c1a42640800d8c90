"""One pass over an input gives immutable facts. Nothing in the input is ever run."""
