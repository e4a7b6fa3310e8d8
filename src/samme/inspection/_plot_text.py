"""Make the user's text safe to show in a plot."""


def as_plot_text(text: str) -> str:
    """Return text with its dollar signs escaped, so matplotlib sees no formula."""
    return text.replace("$", r"\$")
