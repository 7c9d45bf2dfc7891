"""Figures, the cohort page and agreement statistics."""
