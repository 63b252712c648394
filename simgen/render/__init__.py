"""Light from the two engines, and exact labels from geometry."""
