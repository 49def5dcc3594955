"""Configuration, the command line, and everything that knows of Snakemake."""
