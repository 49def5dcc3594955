# The whole graph at the smallest sizes that still exercise every stage.
