"""What the parameters say about a fit: checked, and frozen."""
