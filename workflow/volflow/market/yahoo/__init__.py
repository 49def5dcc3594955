"""Snapshots from Yahoo Finance, and the archive that keeps them."""
