"""Publishing: loading code, model cards and uploads.

The models import these modules, so none of them may import a model, or transformers, whose hook would.
"""
