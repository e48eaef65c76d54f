"""Recognise a person from a finger ECG, offline."""
