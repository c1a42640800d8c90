"""Facts, links and a target give findings. No rule does any I/O."""
