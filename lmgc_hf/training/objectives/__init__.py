"""What each kind of model is shown in training, and its loss."""
