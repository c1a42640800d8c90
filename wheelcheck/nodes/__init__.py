"""Run the probe on the nodes of a cluster."""
