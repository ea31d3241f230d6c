"""Inference on demand for a graph that is being edited: what a `Session` is made of."""
