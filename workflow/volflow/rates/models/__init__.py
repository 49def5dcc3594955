"""Term-structure models: each turns Gaussians into states, bond prices and discounting."""
