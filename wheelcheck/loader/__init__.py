"""A model of ld.so: which file and symbol each need binds to, once wheels are installed."""
