"""Fitting a robot's model from recordings with truth."""
