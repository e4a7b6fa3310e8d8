"""The two ways to fit a member: our own trees, and any scikit-learn estimator."""
