"""Losses, and steps from soft labels to soft labels. Each idea has one file."""
