"""The candidates that trials choose among."""

from samme._config.plans import Candidate

# By rule, the default tree's candidates: from the cheapest, which suits noisy labels,
# to the deepest. The race relies on that order. They were chosen by validation within
# training rows, as benchmarks/presets.py does it, and on hundreds of real tables. Many
# of those hinge on one column, so the larger trees see every column.
PRESETS = {
    "SAMME": [
        Candidate(
            learning_rate=0.15,
            splitter="best",
            leaves_per_root=0.2,
            min_leaf_rows=10,
            max_features=0.5,
            sample_factor=0.5,
        ),
        Candidate(
            learning_rate=0.2,
            splitter="best",
            leaves_per_root=4.5,
            min_leaf_rows=4,
            sample_factor=0.8,
        ),
        Candidate(learning_rate=0.5, splitter="random", sample_factor=3.0),
    ],
    "SAMME.R": [
        Candidate(
            learning_rate=0.12,
            splitter="best",
            leaves_per_root=0.4,
            min_leaf_rows=4,
            max_features=0.4,
            sample_factor=0.3,
            smoothing=0.7,
        ),
        Candidate(
            learning_rate=0.12,
            splitter="best",
            leaves_per_root=4,
            min_leaf_rows=4,
            sample_factor=0.7,
            smoothing=0.6,
        ),
        Candidate(learning_rate=0.3, splitter="random", sample_factor=2.0),
    ],
}
# What the CV estimators try besides: they seldom win alone, but add to a mix.
FURTHER_PRESETS = [
    Candidate(
        learning_rate=0.3,
        splitter="random",
        leaves_per_root=0.1,
        min_leaf_rows=5,
        max_features=0.7,
        sample_factor=0.5,
    ),
    Candidate(
        learning_rate=0.3,
        splitter="best",
        leaves_per_root=0.05,
        min_leaf_rows=30,
        max_features=0.4,
        sample_factor=0.5,
    ),
    Candidate(
        learning_rate=0.1,
        splitter="best",
        leaves_per_root=1,
        min_leaf_rows=5,
        max_features=0.5,
        sample_factor=0.5,
    ),
]
MIX_SMOOTHING = 0.4  # for every candidate of a mix, since its members share one rule

# From the strongest penalty on. Spectra, whose columns nearly agree, need the weakest.
LINEAR_CANDIDATES = [
    Candidate(learning_rate=1.0, C=C) for C in (0.03, 0.3, 3, 30, 300, 3000)
]

PAPERS_CANDIDATE = Candidate(learning_rate=1.0)  # the user's base, as the paper has it
USER_BASE_CANDIDATES = [Candidate(learning_rate=rate) for rate in (0.3, 1.0, 0.1)]
