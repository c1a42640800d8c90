"""Which CPU features machine code requires, as opposed to those that it merely contains."""
