"""The one way in: Python values and files, as documents for the model. Nothing here loads torch."""
