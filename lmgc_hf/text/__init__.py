"""Plain text: finding its sentences and words, and printing it safely."""
