"""The signal head, which finds the words that signal each relation of a finished tree."""
