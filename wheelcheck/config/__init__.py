"""Rules in a file: `[tool.wheelcheck]`, `wheelcheck.toml` and the presets."""
