"""The tree engine. It knows nothing about boosting.

A dense table is binned once, to a byte a value, and rows are kept sorted by class. How
a node's split is found depends on the node:

- The default tree first rates many features roughly, and keeps four (`shortlist.pyx`).
  This alone can miss the best split.
- Most get a histogram of four features at once (`histogram.pyx`). Under half as many
  rows as bins, the empty bins are left out.
- A large one with no drawn features first gets bounds from its parent's histograms less
  its sibling's (`subtraction.pyx`), which leave few features to search.
- Many one-hot columns get such bounds from their rarer values (`flags.pyx`).
- Few rows of many classes are sorted and scanned (`sorted_scan.pyx`).
- For exact splits of a column with over 255 values, the histogram bounds each bin's
  best cut, and only the rows of promising bins are sorted.
- Random thresholds take one pass for the ranges of eight features, and one for the cost
  of their cuts (`random_cuts.pyx`).
- A sparse column's stored values are scanned, unless they weigh too little to win. A
  table counts as sparse if it is nearly all zeros, whichever way it came.

Each search asks `constraints.pxd` which features and cuts are allowed. `monotone.pyx`
then clips the leaves, which alone is what makes a tree monotone.

The code keeps to these rules:

- Weights span 16 orders of magnitude, so subtracting one side of a split from the total
  could invent or hide a split. Dense data sums the weights of both sides. A histogram
  made by subtraction only rules features out, with a margin for its rounding. Counts
  are subtracted, since they are exact. Sparse data must subtract to find the weight of
  its zeros, and carries each sum's rounding error to do so.
- Costs within a tolerance are tied, and a seeded order decides. A split depends on its
  node's rows and seed alone, and sums over all rows are made in blocks that depend on
  their number alone. So all thread counts and vector widths give one model.
- Threads are Python's, and last for one call. There is no OpenMP to hang after a fork.
  During a call they work as a team (`team.pyx`), without the GIL.
- `sklearn_bridge.py` alone knows scikit-learn's node record.

With GCC and glibc on x86-64, the kernels that gain from it are also compiled for AVX2
and AVX-512, and the loader picks. Other platforms use the compiler's baseline.
"""
