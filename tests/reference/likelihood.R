# Generates likelihood.csv, draws specs for its yes/no and count responses, and writes R's answers into likelihood.json.
#
#   Rscript tests/reference/likelihood.R      (needs jsonlite, sandwich, glmnet and brglm2)

here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))

set.seed(7)
n <- 160
shared <- rnorm(n)
rows <- as.data.frame(setNames(lapply(1:6, function(j) round(rnorm(n) + 0.15 * j * shared, 2)), paste0("x", 1:6)))
rows$size <- round(rlnorm(n, 3, 0.6), 1)
rows$group <- sample(c("a", "b", "c"), n, replace = TRUE)
rows$arm <- rbinom(n, 1, plogis(rows$x1))
rows$years <- round(runif(n, 0.5, 4), 1)
rows$site <- sample(25, n, replace = TRUE)
rows$fold <- rep_len(1:4, n)
signal <- function() {
  slopes <- rnorm(7, sd = 0.5) * rbinom(7, 1, 0.6)
  with(rows, drop(cbind(x1, x2, x3, x4, log(size) - 3, group == "c", x1 * (group == "b")) %*% slopes) + 0.4 * arm)
}
for (j in 1:3) rows[[paste0("yes", j)]] <- rbinom(n, 1, plogis(signal() - 0.5 * j))
rows$count1 <- rpois(n, rows$years * exp(signal() / 2))
rows$count2 <- rnbinom(n, size = 2, mu = rows$years * exp(signal() / 2))
rows$marker <- rbinom(n, 1, 0.2) * rows$yes1 # only events have it, so the likelihood has no finite maximum
rows$spared <- rbinom(n, 1, 0.4) * (rows$count1 == 0)
write.csv(rows, file.path(here, "likelihood.csv"), row.names = FALSE, quote = FALSE)
rows <- read.csv(file.path(here, "likelihood.csv"), stringsAsFactors = TRUE)

# ---- Fits and searches ----

formula_of <- function(spec, chosen) {
  offset <- if (!is.null(spec$exposure)) "offset(log(years))"
  terms(reformulate(c("1", intersect(spec$predictors, chosen), offset), spec$response), keep.order = TRUE)
}

fit_terms <- function(spec, chosen, data = rows, ...) {
  do.call(glm, list(formula_of(spec, chosen), spec$family, data, control = list(epsilon = 1e-13, maxit = 200), ...))
}

# Pearson's dispersion, where it is over 1.25 and Dean's test has p < 0.01. Otherwise 1.
dispersion_of <- function(fit) {
  if (fit$family$family != "poisson") return(1)
  mean <- fitted(fit)
  excess <- sum((fit$y - mean)^2 - fit$y + hatvalues(fit) * mean)
  df <- sum(mean)^2 / sum(mean^2)
  ratio <- sum(residuals(fit, "pearson")^2) / fit$df.residual
  if (ratio > 1.25 && pchisq(df * (1 + excess / sum(mean)), df, lower.tail = FALSE) < 0.01) ratio else 1
}

score <- function(spec, chosen) {
  fit <- fit_terms(spec, chosen)
  held_out <- function(held) {
    mean <- predict(fit_terms(spec, chosen, rows[rows$fold != held$fold[1], ]), held, type = "response")
    mean(fit$family$dev.resids(held[[spec$response]], mean, 1))
  }
  misfit <- -2 * as.numeric(logLik(fit)) / spec$dispersion
  switch(spec$criterion,
    aic = misfit + 2 * fit$rank,
    bic = misfit + log(n) * fit$rank,
    aicc = misfit + 2 * fit$rank + 2 * fit$rank * (fit$rank + 1) / (n - fit$rank - 1),
    cv_mse = mean(sapply(split(rows, rows$fold), held_out))
  )
}

# One step, for what step() lacks: its other criteria, and adding before dropping.
move <- function(spec, chosen, adding) {
  models <- if (adding) lapply(setdiff(spec$predictors, chosen), c, chosen) else lapply(chosen, setdiff, x = chosen)
  if (!length(models)) return(chosen)
  if (spec$criterion == "p_value") {
    now <- fit_terms(spec, chosen)
    p <- sapply(models, function(model) anova(now, fit_terms(spec, model), test = "LRT", dispersion = spec$dispersion)[2, "Pr(>Chi)"])
    losses <- if (adding) log(p / 0.1) else log(0.1 / p)
  } else {
    losses <- sapply(models, score, spec = spec) - score(spec, chosen)
  }
  if (min(losses) < 0) models[[which.min(losses)]] else chosen
}

search_terms <- function(spec) {
  if (spec$strategy == "none") return(spec$predictors)
  spec$dispersion <- dispersion_of(fit_terms(spec, spec$predictors))
  chosen <- if (spec$strategy == "backward") spec$predictors else character()
  if (spec$criterion %in% c("aic", "bic") && spec$strategy != "stepwise") {
    scope <- list(lower = ~1, upper = reformulate(spec$predictors))
    k <- spec$dispersion * if (spec$criterion == "aic") 2 else log(n) # which orders models as QAIC does
    found <- step(fit_terms(spec, chosen), scope, direction = spec$strategy, k = k, trace = 0)
    return(sub("group:x1", "x1:group", labels(terms(found))))
  }
  repeat {
    before <- chosen
    if (spec$strategy != "backward") chosen <- move(spec, chosen, TRUE)
    if (spec$strategy != "forward") chosen <- move(spec, chosen, FALSE)
    if (setequal(before, chosen)) return(chosen)
  }
}

# ---- Answers ----

our_names <- function(names) sub("group([a-z])", "group[\\1]", sub("^\\((.*)\\)$", "\\1", names))
by_name <- function(...) {
  table <- data.frame(...)
  setNames(lapply(seq_len(nrow(table)), function(row) as.list(table[row, , drop = FALSE])), our_names(names(..1)))
}

covariance_of <- function(spec, fit) {
  errors <- if (is.null(spec$standard_errors)) c(binomial = "classical", poisson = "hc3")[[spec$family]] else spec$standard_errors
  switch(errors,
    classical = vcov(fit) * dispersion_of(fit),
    hc3 = sandwich::vcovHC(fit, "HC3"),
    cr1 = sandwich::vcovCL(fit, rows$site, type = "HC1")
  )
}

# The mean difference that `arm` makes to the probability or the rate, with its error by the delta method.
arm_effect <- function(spec, fit) {
  under <- function(arm) {
    x <- model.matrix(formula_of(spec, spec$predictors), replace(rows, "arm", arm))
    eta <- drop(x %*% coef(fit))
    share <- prop.table(if (is.null(spec$exposure)) rep(1, n) else rows$years)
    c(sum(share * fit$family$linkinv(eta)), colSums(share * x * fit$family$mu.eta(eta)))
  }
  change <- under(1) - under(0)
  list(estimate = change[[1]], std_error = sqrt(drop(change[-1] %*% covariance_of(spec, fit) %*% change[-1])))
}

searched_answer <- function(spec) {
  fit <- fit_terms(spec, chosen <- search_terms(spec))
  fit <- fit_terms(spec, chosen, start = coef(fit)) # glm's weights are those from before its last step
  model <- list(terms = I(chosen), deviance = deviance(fit), aic = AIC(fit))
  if (spec$strategy != "none") return(list(models = list(selected = model)))
  model$coefficients <- by_name(estimate = coef(fit), std_error = sqrt(diag(covariance_of(spec, fit))))
  diagnostics <- list(outliers = I(names(which(abs(rstandard(fit)) > 2))), largest_cooks_distance = max(cooks.distance(fit)))
  answer <- list(models = list(full = model), diagnostics = diagnostics)
  if (spec$goal == "effect") answer$answer <- list(effects = list(list(value = arm_effect(spec, fit))))
  answer
}

penalised_answer <- function(spec) {
  x <- model.matrix(formula_of(spec, spec$predictors), rows)[, -1]
  offset <- if (!is.null(spec$exposure)) log(rows$years)
  alpha <- as.numeric(spec$strategy == "lasso")
  glmnet::glmnet.control(epsnr = 1e-12, mxitnr = 200)
  fit <- glmnet::glmnet(x, rows[[spec$response]], spec$family, offset = offset, alpha = alpha, lambda = spec$penalty, thresh = 1e-22)
  b <- as.matrix(coef(fit))[, 1]
  list(models = list(selected = list(coefficients = by_name(estimate = b[b != 0]))))
}

firth_answer <- function(spec) {
  fit <- fit_terms(spec, spec$predictors, method = brglm2::brglmFit)
  coefficients <- by_name(estimate = coef(fit), std_error = sqrt(diag(vcov(fit))))
  limit <- deviance(suppressWarnings(fit_terms(spec, spec$predictors)))
  list(models = list(full = list(separated = TRUE, deviance = limit, coefficients = coefficients)))
}

# ---- Specs ----

pick <- function(...) sample(list(...), 1)[[1]]

draw_spec <- function() {
  spec <- list(response = pick("yes1", "yes2", "yes3", "count1", "count2"), goal = "prediction")
  spec$family <- if (startsWith(spec$response, "yes")) "binomial" else "poisson"
  if (spec$family == "poisson") spec$exposure <- pick("years", "years", NULL)
  spec$predictors <- c("x1", "arm", sample(c(paste0("x", 2:6), "log(size)", "group"), pick(2, 4, 6)))
  spec$strategy <- pick("backward", "backward", "forward", "forward", "stepwise", "none", "lasso", "ridge")
  if (spec$strategy %in% c("lasso", "ridge")) {
    spec$penalty <- pick(0.003, 0.02, 0.06)
  } else if (spec$strategy == "none") {
    spec$goal <- pick("explanation", "effect")
    if (spec$goal == "effect") spec$focus <- "arm"
    spec$standard_errors <- pick(NULL, "classical", "hc3", "cr1")
    if (identical(spec$standard_errors, "cr1")) spec$cluster <- "site"
  } else {
    spec$criterion <- pick("aic", "aic", "bic", "aicc", "p_value", "cv_mse")
  }
  by_step <- spec$strategy == "backward" && spec$criterion %in% c("aic", "bic")
  if ((by_step || spec$strategy == "none") && "group" %in% spec$predictors) spec$predictors <- c(spec$predictors, "x1:group")
  spec
}

separated <- function(...) list(..., goal = "explanation", strategy = "none", standard_errors = "classical")
specs <- c(
  list(separated(response = "yes1", family = "binomial", predictors = c("x1", "group", "marker"))),
  list(separated(response = "count1", family = "poisson", predictors = c("x1", "spared"), exposure = "years")),
  replicate(300, draw_spec(), simplify = FALSE)
)

lines <- sapply(seq_along(specs), function(place) {
  spec <- specs[[place]]
  answer <- if (place <= 2) firth_answer(spec) else if (is.null(spec$penalty)) searched_answer(spec) else penalised_answer(spec)
  jsonlite::toJSON(list(spec = spec, answer = answer), auto_unbox = TRUE, digits = I(9))
})
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), file.path(here, "likelihood.json"))
