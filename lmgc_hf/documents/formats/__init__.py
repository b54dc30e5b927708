"""Readers and writers of RST and segmentation files. ``lmgc_hf.Document`` is their public face."""
