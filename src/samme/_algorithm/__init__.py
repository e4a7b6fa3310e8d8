"""What to read beside the paper: the coding of classes, the rules and the loop."""
