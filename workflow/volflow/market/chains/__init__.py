"""Vendors' option chains, read into one set of columns."""
