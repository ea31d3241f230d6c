"""Generated code that computes shapes and checks requirements."""
