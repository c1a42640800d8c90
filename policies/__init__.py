"""The data files that wheelcheck judges by. README.md in this folder describes them."""
