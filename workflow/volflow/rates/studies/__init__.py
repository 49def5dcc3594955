"""Differential samples, the learners that are trained on them, and their scores and hedges."""
