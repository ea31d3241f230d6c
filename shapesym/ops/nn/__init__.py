"""The layers of neural networks, and classical machine learning."""
