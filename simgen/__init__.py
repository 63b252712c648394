"""Synthetic RGB-D datasets with exact 6-DoF labels for shiny industrial parts."""
