"""The data that every other folder speaks of: sentences, trees, documents and labels, and their scores."""
