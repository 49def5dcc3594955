"""From vendors' files to clean quotes, forwards and implied vols."""
