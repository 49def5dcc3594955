"""One network, one training loop and one model-file format."""
