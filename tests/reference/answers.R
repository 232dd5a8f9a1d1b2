# Generates data.csv, and writes R's answer to each spec below into answers.json, in the shape of results.json.
# Every candidate model is fitted afresh, so nothing here shares a method with reportgen.
#
#   Rscript tests/reference/answers.R      (needs jsonlite, sandwich, clubSandwich, lmtest and glmnet)
#
# A new kind of model goes into fit_terms(), a new kind of error into `covariances`, and a new spec into `cases`.

here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))

# ---- Data. Draw any new column last, so that the others keep their values. ----

set.seed(29) # one at which the strategies and criteria choose differently
n <- 90
draw <- function(sd = 1) round(rnorm(n, sd = sd), 2)
rows <- data.frame(x1 = draw(), x2 = draw(), x3 = draw(), x4 = draw(), bend = draw())
rows$proxy <- round(rows$x1 + rows$x2 + draw(0.7), 2) # enters first, and is redundant once x1 and x2 have
rows$cause <- draw() # drives `dose` and hardly the response, so only double selection keeps it
rows$dose <- round(rows$cause + draw(0.6), 2)
rows$group <- sample(c("a", "b", "c"), n, replace = TRUE)
rows$w <- round(runif(n, 0.4, 3), 1)
rows$fold <- rep_len(1:5, n)
signal <- with(rows, x1 + x2 + 0.2 * x3 + 0.15 * x4 + 0.5 * bend^2 + 0.6 * dose + (group == "c") * (1 + 0.5 * x1))
rows$y <- round(20 + signal + draw(), 2)
rows$site <- sample(14, n, replace = TRUE, prob = (1:14)^1.5) # some have more rows than a model has columns, some fewer
rows$day <- sample(n)
write.csv(rows, file.path(here, "data.csv"), row.names = FALSE, quote = FALSE)
rows <- read.csv(file.path(here, "data.csv"), stringsAsFactors = TRUE)

# ---- Fits ----

weights_of <- function(spec, data) if (is.null(spec$weights)) rep(1, nrow(data)) else data[[spec$weights]]

formula_of <- function(spec, chosen) {
  labels <- sub("^(.*\\^.*)$", "I(\\1)", intersect(spec$predictors, chosen))
  terms(reformulate(c("1", labels), str2lang(spec$response)), keep.order = TRUE)
}

fit_terms <- function(spec, chosen, data) {
  do.call(lm, list(formula_of(spec, chosen), data, weights = weights_of(spec, data)))
}

# Each gives a table of tests, with its degrees of freedom.
covariances <- list(
  classical = function(fit, spec) lmtest::coeftest(fit),
  hc3 = function(fit, spec) lmtest::coeftest(fit, sandwich::vcovHC(fit, "HC3")),
  cr1 = function(fit, spec) {
    lmtest::coeftest(fit, sandwich::vcovCL(fit, rows$site, type = "HC1"), df = length(unique(rows$site)) - 1)
  },
  cr2 = function(fit, spec) {
    covariance <- clubSandwich::vcovCR(fit, rows$site, type = "CR2")
    lmtest::coeftest(fit, as.matrix(covariance), df = clubSandwich::coef_test(fit, covariance)$df_Satt)
  },
  newey_west = function(fit, spec) {
    lmtest::coeftest(fit, sandwich::NeweyWest(fit, spec$lags, order.by = rows$day, prewhite = FALSE, adjust = TRUE))
  }
)

htz_test <- function(fit, columns) {
  test <- clubSandwich::Wald_test(fit, clubSandwich::constrain_zero(columns, coef(fit)),
    clubSandwich::vcovCR(fit, rows$site, type = "CR2"),
    test = "HTZ"
  )
  list(statistic = test$Fstat, df_residual = test$df_denom, p_value = test$p_val)
}

response_of <- function(spec, data) eval(str2lang(spec$response), data)

# ---- Criteria: lower is better ----

fold_errors <- function(spec, data, predict_fold) {
  sapply(split(data, data$fold), function(held) {
    predicted <- predict_fold(data[data$fold != held$fold[1], ], held)
    weighted.mean((response_of(spec, held) - predicted)^2, weights_of(spec, held))
  })
}

score <- function(spec, chosen, data) {
  fit <- fit_terms(spec, chosen, data)
  size <- attr(logLik(fit), "df")
  switch(spec$criterion,
    aic = AIC(fit),
    bic = BIC(fit),
    aicc = AIC(fit) + 2 * size * (size + 1) / (nobs(fit) - size - 1),
    adj_r2 = -summary(fit)$adj.r.squared,
    cv_mse = mean(fold_errors(spec, data, function(train, held) predict(fit_terms(spec, chosen, train), held)))
  )
}

# ---- Searches ----

contained_in <- function(term) setdiff(strsplit(sub("\\^2$", "", term), ":")[[1]], term)
is_hierarchical <- function(chosen) all(unlist(lapply(chosen, contained_in)) %in% chosen)

# The best of these neighbouring models, or NULL where none is worth the move.
best_move <- function(spec, chosen, models, data) {
  models <- Filter(is_hierarchical, models)
  if (!length(models)) return(NULL)
  if (spec$criterion == "p_value") {
    now <- fit_terms(spec, chosen, data)
    p <- sapply(models, function(model) anova(now, fit_terms(spec, model, data))[2, "Pr(>F)"])
    losses <- if (length(models[[1]]) > length(chosen)) log(p / 0.1) else log(0.1 / p)
  } else {
    losses <- sapply(models, score, spec = spec, data = data) - score(spec, chosen, data)
  }
  if (min(losses) < 0) models[[which.min(losses)]]
}

add_step <- function(spec, chosen, data) {
  absent <- setdiff(spec$predictors, chosen)
  alone <- best_move(spec, chosen, lapply(absent, union, chosen), data)
  if (!is.null(alone)) return(alone)
  best_move(spec, chosen, lapply(absent, function(term) union(c(term, contained_in(term)), chosen)), data)
}

drop_step <- function(spec, chosen, data) {
  best_move(spec, chosen, lapply(setdiff(chosen, spec$keep), setdiff, x = chosen), data)
}

walk <- function(spec, chosen, steps, data) {
  repeat {
    before <- chosen
    for (step in steps) if (!is.null(moved <- step(spec, chosen, data))) chosen <- moved
    if (setequal(before, chosen)) return(chosen)
  }
}

best_subset <- function(spec, data) {
  free <- setdiff(spec$predictors, spec$keep)
  masks <- expand.grid(rep(list(c(FALSE, TRUE)), length(free)))
  models <- Filter(is_hierarchical, apply(masks, 1, function(mask) c(spec$keep, free[mask]), simplify = FALSE))
  models[[which.min(sapply(models, score, spec = spec, data = data))]]
}

search_terms <- function(spec, data) {
  switch(spec$strategy,
    none = spec$predictors,
    backward = walk(spec, spec$predictors, list(drop_step), data),
    forward = walk(spec, as.character(spec$keep), list(add_step), data),
    stepwise = walk(spec, as.character(spec$keep), list(add_step, drop_step), data),
    best_subset = best_subset(spec, data)
  )
}

# Under `goal: effect`, double selection: the focus, what predicts the response, and what predicts the focus.
select_terms <- function(spec, data) {
  chosen <- search_terms(modifyList(spec, list(keep = c(spec$keep, spec$focus))), data)
  if (!is.null(spec$focus)) {
    others <- setdiff(spec$predictors, spec$focus)
    chosen <- c(chosen, search_terms(modifyList(spec, list(response = spec$focus, predictors = others)), data))
  }
  intersect(spec$predictors, chosen)
}

# ---- Answers ----

our_names <- function(names) {
  sub("group([a-z])", "group[\\1]", sub("^I?\\((.*)\\)$", "\\1", names))
}

by_name <- function(table) {
  records <- lapply(seq_len(nrow(table)), function(row) as.list(table[row, , drop = FALSE]))
  setNames(records, our_names(rownames(table)))
}

describe <- function(spec, chosen, data) {
  fit <- fit_terms(spec, chosen, data)
  tests <- covariances[[spec$standard_errors]](fit, spec)
  margins <- qt(0.975, attr(tests, "df")) * tests[, 2]
  table <- data.frame(tests[, c(1, 2, 4), drop = FALSE], tests[, 1] - margins, tests[, 1] + margins)
  names(table) <- c("estimate", "std_error", "p_value", "ci_low", "ci_high")
  # Tests and intervals follow from the errors, so only the focus's are kept.
  coefficients <- by_name(table[1:2])
  coefficients[spec$focus] <- by_name(table)[spec$focus]
  measures <- list(n = nobs(fit), r2 = summary(fit)$r.squared, sigma = sigma(fit), aic = AIC(fit))
  if (spec$standard_errors == "cr2") { # where each coefficient has degrees of freedom of its own
    coefficients <- by_name(table)
    measures$f_test <- htz_test(fit, 2:fit$rank)
    measures$term_tests <- list(group = htz_test(fit, c("groupb", "groupc")))
  }
  c(list(terms = I(chosen), coefficients = coefficients), measures)
}

flagged <- function(fit) {
  ids <- function(flags) I(names(which(flags)))
  list(
    high_leverage = ids(hatvalues(fit) > 2 * fit$rank / nobs(fit)),
    outliers = ids(abs(rstandard(fit)) > 2),
    influential = ids(cooks.distance(fit) > 1),
    largest_cooks_distance = max(cooks.distance(fit))
  )
}

# The whole search is repeated without each fold.
validated <- function(spec, data) {
  refitted <- function(train, held) predict(fit_terms(spec, select_terms(spec, train), train), held)
  errors <- fold_errors(spec, data, refitted)
  list(rmse = sqrt(weighted.mean(errors, tapply(weights_of(spec, data), data$fold, sum))))
}

searched_answer <- function(spec, data) {
  chosen <- select_terms(spec, data)
  answer <- list(final = "selected", models = list(selected = describe(spec, chosen, data)))
  if (spec$goal == "explanation" || spec$strategy == "none") {
    full <- describe(spec, spec$predictors, data)
    answer <- list(final = "full", models = list(full = full, selected = list(terms = I(chosen))))
  }
  answer$diagnostics <- flagged(fit_terms(spec, answer$models[[answer$final]]$terms, data))
  by_aic <- is.null(spec$criterion) || spec$criterion == "aic" # one criterion, since this is slow
  if (spec$goal == "prediction" && by_aic) answer$validation <- validated(spec, data)
  answer
}

penalised_answer <- function(spec, data) {
  x <- model.matrix(formula_of(spec, spec$predictors), data)[, -1]
  y <- response_of(spec, data)
  w <- weights_of(spec, data)
  lasso <- spec$strategy == "lasso"
  # glmnet scales the response to variance 1, which divides a ridge penalty by its standard deviation.
  lambda <- spec$penalty * if (lasso) 1 else sqrt(weighted.mean((y - weighted.mean(y, w))^2, w))
  fit <- glmnet::glmnet(x, y, weights = w, alpha = as.numeric(lasso), lambda = lambda, thresh = 1e-24, maxit = 1e7)
  b <- as.matrix(coef(fit))
  list(models = list(selected = list(coefficients = by_name(data.frame(estimate = b[, 1])[b != 0, , drop = FALSE]))))
}

# ---- Cases ----

case <- function(...) {
  modifyList(list(
    response = "y",
    predictors = c("x1", "x2", "x3", "x4", "proxy", "cause", "dose", "bend", "bend^2", "group", "x1:group"),
    goal = "prediction",
    standard_errors = "classical",
    resampling = list(fold_column = "fold", bootstrap = 0)
  ), list(...))
}
effect <- function(...) case(goal = "effect", focus = "dose", standard_errors = "hc3", ...)
dependent <- function(...) {
  modifyList(effect(strategy = "none", predictors = c("x1", "x2", "dose", "group")), list(resampling = list(fold_column = NULL), ...))
}

cases <- list(
  "none" = case(strategy = "none"),
  "lasso" = case(strategy = "lasso", penalty = 0.15),
  "lasso-weighted" = case(strategy = "lasso", penalty = 0.15, weights = "w"),
  "ridge" = case(strategy = "ridge", penalty = 0.3),
  "ridge-weighted" = case(strategy = "ridge", penalty = 0.3, weights = "w"),
  "weighted-cv" = case(strategy = "backward", criterion = "cv_mse", weights = "w"),
  "weighted-aicc" = case(strategy = "stepwise", criterion = "aicc", weights = "w", standard_errors = "hc3"),
  "kept-term" = case(strategy = "forward", criterion = "bic", keep = I("x4")),
  "log-response" = case(strategy = "backward", criterion = "aic", response = "log(y)"),
  "explanation" = case(goal = "explanation", strategy = "backward", criterion = "aic"),
  "explanation-weighted" = case(goal = "explanation", strategy = "forward", criterion = "bic", weights = "w"),
  "cr1" = dependent(standard_errors = "cr1", cluster = "site"),
  "cr1-weighted" = dependent(standard_errors = "cr1", cluster = "site", weights = "w"),
  "cr2" = dependent(standard_errors = "cr2", cluster = "site"),
  "cr2-weighted" = dependent(standard_errors = "cr2", cluster = "site", weights = "w"),
  "newey-west" = dependent(standard_errors = "newey_west", time = "day", lags = 3),
  "newey-west-weighted" = dependent(standard_errors = "newey_west", time = "day", lags = 5, weights = "w"),
  "effect-none" = effect(strategy = "none"),
  "effect-backward" = effect(strategy = "backward", criterion = "bic"),
  "effect-forward" = effect(strategy = "forward", criterion = "aic"),
  "effect-stepwise" = effect(strategy = "stepwise", criterion = "p_value", weights = "w"),
  "effect-best_subset" = effect(strategy = "best_subset", criterion = "bic")
)
for (strategy in c("backward", "forward", "stepwise", "best_subset")) {
  for (criterion in c("aic", "aicc", "bic", "adj_r2", "cv_mse", if (strategy != "best_subset") "p_value")) {
    cases[[paste(strategy, criterion, sep = "-")]] <- case(strategy = strategy, criterion = criterion)
  }
}

lines <- sapply(names(cases), function(name) {
  spec <- cases[[name]]
  answer <- if (is.null(spec$penalty)) searched_answer(spec, rows) else penalised_answer(spec, rows)
  sprintf('"%s": %s', name, jsonlite::toJSON(list(spec = spec, answer = answer), auto_unbox = TRUE, digits = I(9)))
})
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), file.path(here, "answers.json"))
