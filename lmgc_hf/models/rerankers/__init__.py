"""The language models that score candidates: MPNet, and the paper's GPT-2 baseline."""
