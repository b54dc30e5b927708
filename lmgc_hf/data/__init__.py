"""Corpora, candidate files and batches for training and evaluation. Inference never imports this."""
