"""From kept quotes to forwards, discount factors and implied vols."""
