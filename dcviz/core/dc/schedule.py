"""The schedule of DC's search: how soft, on how many rows, for how many steps, and why.

``benchmarks/ablation.py`` switches off each of the special cases at the end.
"""

from typing import NamedTuple


class Stage(NamedTuple):
    """A stage takes `rows_per_parameter`, or `min_rows`: more would repeat the same gradient."""

    rows_per_parameter: int
    min_rows: int
    n_steps: int = 0


# A sharp fit straight from K-means gets stuck, so the smoothing is about halved at a time.
SMOOTHINGS = (0.35, 0.18, 0.08)
# Softer than this, cells fuse unless compactness or a grid holds them apart.
SOFTEST = 0.65

# Successive halving: many starts on few rows, then fewer on more. Those that go on are ranked on
# the rows of the next stage, so that none wins by overfitting.
EXPLORE = Stage(rows_per_parameter=15, min_rows=2500, n_steps=10)
RANK = Stage(rows_per_parameter=25, min_rows=4500, n_steps=12)
SHARPEN = Stage(rows_per_parameter=50, min_rows=8000, n_steps=18)
FINISH = Stage(rows_per_parameter=300, min_rows=50_000, n_steps=22)
# Starts share one pass over the rows, which is cheap up to this many cells for each kind of start.
CELLS_PER_KIND, MOST_STARTS_PER_KIND = 40, 4
SURVIVORS = 3
# Starts are explored a little sharper than the first smoothing, to rank nearer as they will end.
EXPLORING_SMOOTHING = 0.8

# A warm start is near an optimum already, and one with a cell merged away nearer still.
MERGED = Stage(rows_per_parameter=30, min_rows=6000, n_steps=12)
# Merging drifts from the optimum, so the search begins anew when the count has fallen so far.
FRESH_SEARCH_RATIO = 2.2
# Fresh searches differ by about this share of the objective.
NEAR_TIE = 0.004

# K-means has no gradient to wait for: many starts on few rows, the best on more, then on all.
KMEANS_STARTS = 10
KMEANS_EXPLORE = Stage(rows_per_parameter=20, min_rows=4000, n_steps=24)
KMEANS_RANK = Stage(rows_per_parameter=200, min_rows=50_000, n_steps=24)
KMEANS_FINAL_STEPS = 240
# Planes under a prior overfit little, and gain little from more rows than these.
FREE_PLANES = Stage(rows_per_parameter=100, min_rows=25_000)
# A regression has a plane for each class, but gets the rows of at least this many.
FEWEST_PLANES = 5
# The sparse fit has many local optima, so it starts from two trees, with so many more leaves than
# cells. Cross-validation takes only the first.
SPARE_LEAVES = 8, 3
# The on-line and annealing solvers pass over their rows many times.
OTHER_SOLVERS = Stage(rows_per_parameter=100, min_rows=30_000)

# Cross-validation only has to rank the strategies, which these rows and steps are enough for.
SELECTION_ROWS, SELECTION_FOLDS, SELECTION_STEPS = 12_000, 3, 15
# The covariance has settled at this many rows, or so many per column.
SCATTER_ROWS, SCATTER_ROWS_PER_COLUMN = 8000, 10
# The shrinkage of the whitening where rows are ample, and where idle columns are left out.
AMPLE_SHRINKAGE, SCREENED_SHRINKAGE = 0.05, 0.4

# Special cases.

# With this many held-out bits per parameter a sharp fit has no room to overfit, and needs no
# cross-validation. One fold of five on these rows measures them.
AMPLE_BITS = 25.0
AMPLE_TEST = Stage(rows_per_parameter=100, min_rows=25_000)
# Where columns with no relation to the target outnumber the others by so many, their noise costs
# bits and time, and fits without them are tried too.
IDLE_COLUMNS = 32.0
# Cross-validation tries a cautious whitening and a nearly full one. Under this many rows per column
# the full one wins the folds only by luck, and nearly none is tried in its place.
SHRINKAGES, FEW_ROWS_SHRINKAGES, FEW_ROWS_PER_COLUMN = (0.55, 0.1), (0.55, 0.95), 10
# The strategies that cross-validation tries beside the objective: for classes that follow a sum of
# effects, for too few rows, and for classes that follow interactions.
TRY_BANDS = TRY_LDA = TRY_TREE = True
# Unless interactions would add this share to what the regression gains, no other strategy beats
# it by more than the luck of the folds, and none is tried.
ADDITIVE_SHARE = 0.03
# If compactness counts too, such a target gets the softest borders below these bits a parameter.
FAIR_BITS, FAIR_SHRINKAGE = 10.0, 0.25
# Where classes outnumber the cells, and the regression tells this share of what the cells could,
# the objective chooses which classes share one.
SHARING_FILL = 0.5
# An amount may be a rising function of a sum of effects, as a price is of a product of them.
TRY_LINK = True
# The logistic regression's time grows with the cube of the columns.
BANDS_COLUMNS = 300
# It and the sparse fit do not pull sizes together, so they make way for more than "auto" asks.
MOST_IGNORED_EQUALIZE = 0.1
# With so few classes, a cell for each and enough rows, the logistic regression or the sparse fit
# does as well as the slow and less steady ones, which are not tried.
FEW_CLASSES = 8
# On such tables the logistic regression's cells change least with the rows, so the objective,
# sparse or not, must beat them by so many standard errors.
STEADY_MARGIN = 1.5
# Under this many columns, cells that outnumber them have few parameters each, and can be sharper.
CROWDED_COLUMNS, CROWDED_SMOOTHING = 8, 0.02
# Such cells are also narrow, and need steeper logits for the same overlap.
STEEPEN_CROWDED = True
# And they have many local optima, among which the leaves of a tree find the fine structure.
TREE_START = True
# In half of the starts a row's class mean weighs this many times the row, so that cells hold few
# classes even where there are many, and they overlap.
CLASS_PULL = 3
# Spare cells, merged away later, mend a start in which one cell covers two groups.
MOST_SPARE_CELLS = 5
# More rows than this repay many more steps, taken on a part of them and a little softer.
MANY_ROWS = 30_000.0
LONG_RUN, LONG_RUN_SMOOTHING = Stage(rows_per_parameter=75, min_rows=20_000, n_steps=80), 1.5
# And on so many rows it saves time to skip those deep inside a cell.
SKIP_DEEP_ROWS = 30_000.0
# So it does to copy out the columns in use, if more than this many, and most, are left out.
SKIP_COLUMNS = 16.0
# In K-means along axes, the squared weight of the other directions, for up to 10 columns. It lets
# Voronoi prototypes reproduce the cells if K ≤ d + 1.
OFF_AXIS = 0.03
# With more cells than that, K-means is also run in the orthogonal projection on the axes.
PROJECT_CROWDED = True
