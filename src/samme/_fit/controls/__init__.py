"""What attaches to the loop: each control is called after every round."""
