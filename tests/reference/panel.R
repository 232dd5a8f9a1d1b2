# Generates panel.csv, and writes R's answers into panel.json. Every model lists all its indicators.
#
#   Rscript tests/reference/panel.R      (needs jsonlite, sandwich, lmtest and clubSandwich)

here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))

set.seed(3)
n <- 200
rows <- data.frame(person = c(rep(1:36, 2), sample(36, n - 72, replace = TRUE)), year = sample(2001:2006, n, TRUE))
rows$firm <- sample(letters[1:9], n, replace = TRUE)
rows$town <- (rows$person - 1) %/% 3 # people are nested in towns
rows$town_era <- paste(rows$town, rows$year > 2003) # and so are these
rows$x1 <- round(rnorm(n) + rnorm(36)[rows$person], 2)
rows$x2 <- round(rnorm(n) + rows$year / 3 - 667, 2)
rows$w <- round(runif(n, 0.4, 3), 1)
rows$y <- round(with(rows, 20 + x1 - 0.5 * x2 + rnorm(36)[person] + year %% 3 + rnorm(n) * (1 + abs(x1) / 2)), 2)
write.csv(rows, file.path(here, "panel.csv"), row.names = FALSE, quote = FALSE)

tests_of <- function(fit, spec, slopes) {
  if (spec$standard_errors == "cr2") {
    found <- clubSandwich::coef_test(fit, "CR2", cluster = rows[[spec$cluster]], coefs = slopes)
    return(cbind(found$beta, found$SE, found$p_Satt))
  }
  if (spec$standard_errors == "hc3") return(lmtest::coeftest(fit, sandwich::vcovHC(fit, "HC3"))[slopes, c(1, 2, 4)])
  # fixest's correction counts the slopes, one intercept, and the levels that are not nested in the clusters.
  clusters <- rows[[spec$cluster]]
  crossing <- Filter(function(column) any(tapply(clusters, column, function(own) any(own != own[1]))), rows[spec$absorb])
  counted <- length(slopes) + 1 + sum(vapply(crossing, function(column) length(unique(column)) - 1, 0))
  covariance <- sandwich::vcovCL(fit, clusters, type = "HC0") * (n - 1) / (n - counted)
  lmtest::coeftest(fit, covariance, df = length(unique(clusters)) - 1)[slopes, c(1, 2, 4)]
}

answer <- function(spec) {
  effects <- sprintf("factor(%s)", spec$absorb)
  w <- if (is.null(spec$weights)) NULL else rows$w
  fit_of <- function(terms) do.call(lm, list(reformulate(terms, "y"), rows, weights = w))
  fit <- fit_of(c(spec$predictors, effects))
  tests <- tests_of(fit, spec, spec$predictors)
  coefficients <- lapply(1:2, function(at) setNames(as.list(tests[at, ]), c("estimate", "std_error", "p_value")))
  list(
    models = list(full = list(
      coefficients = setNames(coefficients, spec$predictors), k = fit$rank, sigma = sigma(fit), aic = AIC(fit),
      r2 = summary(fit)$r.squared, adj_r2 = summary(fit)$adj.r.squared,
      within_r2 = 1 - deviance(fit) / deviance(fit_of(effects))
    )),
    diagnostics = list(largest_cooks_distance = max(cooks.distance(fit)))
  )
}

case <- function(absorb, standard_errors, ...) {
  list(predictors = c("x1", "x2"), absorb = I(absorb), standard_errors = standard_errors, ...)
}
cases <- list(
  "one-factor" = case("person", "cr2", cluster = "person"),
  "two-factors" = case(c("person", "year"), "cr2", cluster = "person"),
  "three-factors" = case(c("year", "person", "firm"), "cr2", cluster = "town"),
  "two-nested" = case(c("person", "town_era", "firm"), "cr2", cluster = "town"),
  "units-cross" = case(c("person", "year"), "cr2", cluster = "firm"),
  "cr1" = case(c("person", "year"), "cr1", cluster = "town"),
  "hc3" = case(c("person", "year", "firm"), "hc3")
)
cases <- c(cases, setNames(lapply(cases, c, weights = "w"), paste0(names(cases), "-weighted")))

lines <- sapply(names(cases), function(name) {
  record <- list(spec = cases[[name]], answer = answer(cases[[name]]))
  sprintf('"%s": %s', name, jsonlite::toJSON(record, auto_unbox = TRUE, digits = I(9)))
})
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), file.path(here, "panel.json"))
