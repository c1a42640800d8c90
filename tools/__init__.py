"""Scripts that generate the data in `policies/` and fetch what the second test tier needs."""
