"""Ask a package index, through pip, for releases and their wheels."""
