"""Minimising an `Objective`. Nothing here knows of a model, or of the teacher."""
