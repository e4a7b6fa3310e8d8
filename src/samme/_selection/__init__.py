"""The one procedure behind every automatic choice. `procedure` takes its five steps:

1. `folds` cuts the rows into folds, with no hint by `blocks`.
2. `trials` boosts each candidate briefly on each fold, and scores the held-out rows.
3. `weights` gives the candidates the weights with the least log loss on those rows.
4. `refit` boosts those that have a weight on all rows.
5. `calibration` gives the sum the scale and intercepts that held-out rows asked for.

`budgets` says how much each kind of fit spends on them. `problem` holds the rows,
and `loss` minimises the log loss for steps 3 and 5. `neighbours` weighs blocks against
single rows for those steps. `dates` tests the date of a table in time order, and
`screening` finds derived columns.
"""
