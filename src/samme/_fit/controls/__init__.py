"""What attaches to the loop: each control is told of every round."""
