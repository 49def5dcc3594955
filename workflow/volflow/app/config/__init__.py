"""The models that validate config.yaml, one module per section."""
