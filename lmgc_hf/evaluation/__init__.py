"""Runs models over a corpus, scores them and writes reports. Inference never imports this."""
