# Generates survey.csv, and writes the answers of R's survey package into survey.json.
#
#   Rscript tests/reference/survey.R      (needs jsonlite and survey)

suppressMessages(library(survey))
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))

set.seed(5)
n <- 300
rows <- data.frame(stratum = sample(letters[1:6], n, TRUE))
h <- match(rows$stratum, letters)
rows$unit <- ceiling(runif(n) * (2 + h %% 3)) # numbered afresh in each stratum
shock <- rnorm(30, sd = 0.4)[4 * h + rows$unit]
rows$w <- round(50 * h * runif(n, 0.5, 2))
rows$arm <- sample(c("control", "treated"), n, TRUE)
rows$sex <- sample(c("f", "m"), n, TRUE)
rows$area <- ifelse(rows$unit == 1 & h <= 3 | runif(n) < 0.2, "north", "south") # the south lacks three units
rows$x <- round(rnorm(n) + h / 3, 2)
rows$years <- round(runif(n, 1, 4), 1)
linear <- with(rows, 0.4 * x + (arm == "treated") * h / 5 + shock)
rows$y <- round(10 + linear + rnorm(n), 2)
rows$event <- rbinom(n, 1, plogis(linear - 1))
rows$count <- rpois(n, rows$years * exp(linear - 1))
rows$x[sample(n, 15)] <- NA
write.csv(rows, file.path(here, "survey.csv"), row.names = FALSE, quote = FALSE)

families <- list(y = gaussian(), event = quasibinomial(), count = quasipoisson())

case <- function(response, strata, cluster, south) {
  whole <- svydesign(if (cluster) ~unit else ~1, strata = if (strata) ~stratum, weights = ~w, data = rows, nest = TRUE)
  design <- subset(whole, !is.na(x) & (!south | area == "south"))
  model <- as.formula(paste(response, "~ arm + x + sex", if (response == "count") "+ offset(log(years))"))
  fit <- svyglm(model, design, family = families[[response]], control = list(epsilon = 1e-14, maxit = 50))
  table <- cbind(summary(fit, df.resid = degf(whole))$coefficients, confint(fit, ddf = degf(whole)))
  coefficients <- lapply(seq_len(4), function(at) {
    setNames(as.list(table[at, -3]), c("estimate", "std_error", "p_value", "ci_low", "ci_high"))
  })
  used <- design$variables
  mean_if <- function(level) {
    expected <- predict(structure(fit, class = c("glm", "lm")), transform(used, arm = level), type = "response")
    sum(used$w * expected) / sum(used$w * if (response == "count") used$years else 1)
  }
  treated <- subset(design, arm == "treated")
  spec <- list(response = response, survey = c(list(weights = "w"), if (strata) list(strata = "stratum")))
  if (cluster) spec$cluster <- "unit"
  if (south) spec$data <- list(only = list(area = "south"))
  if (response == "count") spec$exposure <- "years"
  list(spec = spec, expected = list(
    survey = list(df = degf(whole)),
    models = list(full = list(
      n = nrow(used), coefficients = setNames(coefficients, c("Intercept", "arm[treated]", "x", "sex[m]"))
    )),
    answer = list(effects = list(list(value = list(estimate = mean_if("treated") - mean_if("control"))))),
    adjusted_means = list(treated = list(estimate = mean_if("treated"))),
    columns = list(x = list(mean = coef(svymean(~x, design))[[1]], sd = sqrt(coef(svyvar(~x, design))[[1]]))),
    arms = list(treated = list(n = nrow(treated), columns = list(
      x = list(mean = coef(svymean(~x, treated))[[1]], sd = sqrt(coef(svyvar(~x, treated))[[1]])),
      sex = list(counts = as.vector(table(treated$variables$sex)), shares = unname(coef(svymean(~sex, treated))))
    )))
  ))
}

grid <- expand.grid(response = names(families), strata = c(TRUE, FALSE), cluster = c(TRUE, FALSE), south = c(FALSE, TRUE),
                    stringsAsFactors = FALSE)
cases <- do.call(Map, c(list(case), grid, USE.NAMES = FALSE))
lines <- vapply(cases, jsonlite::toJSON, "", auto_unbox = TRUE, digits = I(11))
writeLines(c("[", paste0(lines, c(rep(",", length(lines) - 1), "")), "]"), file.path(here, "survey.json"))
