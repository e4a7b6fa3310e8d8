"""The one procedure behind every automatic choice.

A *candidate* is one way to boost. A *trial* is a short fit of a candidate on one fold.
A *mix* gives candidates weights that sum to 1. A plain estimator's fit is the mix in
which one candidate is kept. The steps are:

1. `folds` cuts the rows into folds, with no hint by `blocks`. `trial_folds` samples and
   encodes the rows of each.
2. `trials` runs the trials, `pooling` joins their scores over the folds, and `judging`
   turns those into a log loss.
3. `race` keeps the best candidate, or `mixing` gives weights to several.
4. `fitting` boosts a candidate, in trials and on all rows. `runs` says when boosting
   starts again, and `refit` shares out the rounds of a mix.
5. `calibration` gives the sum the scale and intercepts that held-out rows asked for.

`search` takes steps 1 to 3. `prepared` holds the rows, `presets` the candidates, and
`budgets` how much each kind of fit may spend. `loss` minimises the log loss for steps 3
and 5, and `neighbours` weighs blocks against single rows for them. `dates` tests the
date of a table in time order, `screening` finds derived columns, and `linear` tries the
logistic regression.

Scores of training rows are by row and class. Those of held-out rows are by class and
row, which is faster for the loss.
"""
