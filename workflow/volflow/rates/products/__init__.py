"""Products: each states its dates and what it observes, and turns scenarios into cash flows."""
