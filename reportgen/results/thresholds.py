"""The fixed thresholds that a run judges by and its report quotes. Those that a user may set are in the spec."""

# In a sensitivity check, an estimate "moves" if it shifts by more than ESTIMATE_MOVES standard errors. A prediction
# model moves if its error, or its predictions, shift by over these shares of the error. At twice that it "changes".
ESTIMATE_MOVES = 1.0
ERROR_MOVES = 0.1
PREDICTIONS_MOVE = 0.3

MANY_GAPS = 0.05  # past this share of rows that lack a predictor, the answer is checked both with and without them

RARE_LEVEL = 5  # a level of fewer rows takes the larger of its HC3 and classical errors

SERIAL_CORRELATION = 0.15  # past this lag-one autocorrelation, if significant, blocks of rows count as clusters
FEWEST_PERIODS = 30  # a shorter series cannot be adjusted for its trend, season and lags
FEWEST_RUNS = 8  # the fewest such blocks
FEWEST_CR1_CLUSTERS = 20  # CR1 errors on fewer clusters get a caution

ABOUT_AS_GOOD = 2.0  # a model within this many AIC points of the selected one is a rival

# A test of an assumption fails where its p-value is below CLEAR_DEPARTURE and the departure is also large.
CLEAR_DEPARTURE = 0.01
SIGN_OF_DEPARTURE = 0.05  # a p-value below this is worded as some sign of a departure
SHARE_CURVED = 0.01  # the share of the residual variation that curvature explains
SPREAD_RATIO = 1.3  # of the residuals' spread, between the fifths of the rows where it is largest and smallest
SKEW_OR_TAILS = 0.5  # the larger of |skewness| and half the excess kurtosis
OVERDISPERSED = 1.25  # the counts' variance over Poisson's. Classical errors are then a tenth too small
WIDESPREAD_T = 2.5  # a square's t-value must stay above this without any one row
ROWS_FOR_NORMALITY = 100  # from here on, errors that are not normal matter little for the estimates

SMALL_HOLDOUT = 30  # with fewer rows, its score is called rough
NEARLY_THE_SAME = 0.9  # the correlation at which two terms are said to carry the same information
FEW_LARGE_MISSES = 0.5  # the share of the squared error that comes from the worst hundredth of the rows
LEAST_GAIN = 0.02  # a model beats a naive rule if its error is smaller by this share
HOLDOUT_WORSE = 1.2  # times the validated error

# How much a table or a figure holds.
FOCUS_COMPARISONS = 3  # on page one
FOREST_LEVELS = 40
COLLINEAR_TERMS_CHECKED = 3
CORRELATED_COLUMNS = 24
POINTS_IN_ORDER = 120
RESIDUAL_PANELS = 12
STABILITY_TERMS = 20
ROWS_FOR_LOCAL_AVERAGE = 30
JACKKNIFE_GROUPS = 50  # with more clusters than this, the jackknife leaves them out in so many groups
