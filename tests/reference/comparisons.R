# Writes comparisons.csv and comparisons.json: arms, levels, nested models and analyses of variance, as R gives them.
# Run it from this folder. It needs sandwich, clubSandwich, car and jsonlite.
set.seed(14)
n <- 160
d <- data.frame(
  arm = sample(c("a", "b", "c"), n, TRUE), job = sample(c("p", "q", "r"), n, TRUE), x = round(rnorm(n, 50, 5), 1),
  z = round(rnorm(n), 2), treated = rbinom(n, 1, 0.5), after = rbinom(n, 1, 0.5), site = rep(1:20, each = 8),
  w = round(runif(n, 0.5, 2), 2)
)
eta <- with(d, 0.5 * (arm == "b") + 0.06 * (x - 50) + 0.4 * z + 0.6 * treated * after + 0.3 * (job == "q") * treated)
d$y <- round(exp(1 + 0.4 * eta + rnorm(20, 0, 0.1)[d$site] + rnorm(n, 0, 0.3)), 3)
d$event <- rbinom(n, 1, plogis(eta - 0.5))
d$count <- rpois(n, d$w * exp(0.5 + 0.5 * eta))
write.csv(d, "comparisons.csv", row.names = FALSE, quote = FALSE)

# The mean response over some rows with some columns set, and its gradient. With an offset it is a rate.
standardised <- function(fit, rows, ...) {
  x <- model.matrix(delete.response(terms(fit)), transform(rows, ...), xlev = fit$xlevels)
  exposure <- if (is.null(fit$offset)) rep(1, nrow(rows)) else rows$w
  eta <- drop(x %*% coef(fit))
  c(sum(exposure * family(fit)$linkinv(eta)), colSums(exposure * family(fit)$mu.eta(eta) * x)) / sum(exposure)
}
infer <- function(fit, v, value) {
  se <- sqrt(drop(value[-1] %*% as.matrix(v) %*% value[-1]))
  df <- if (inherits(fit, "glm")) Inf else df.residual(fit)
  if (inherits(v, "clubSandwich")) df <- clubSandwich::linear_contrast(fit, v, rbind(value[-1]))$df
  list(estimate = value[[1]], std_error = se, p_value = 2 * pt(-abs(value[[1]] / se), df))
}
anova_of <- function(table, statistic) {
  rows <- setdiff(rownames(table), "Residuals")
  tests <- lapply(rows, function(row) list(statistic = table[row, statistic], p_value = table[row, ncol(table)]))
  list(terms = setNames(tests, rows))
}
arms <- function(fit, v, no_products = FALSE) {
  means <- lapply(c(a = "a", b = "b", c = "c"), function(level) do.call(standardised, list(fit, d, arm = level)))
  pairs <- with(means, list("b - a" = b - a, "c - a" = c - a, "c - b" = c - b))
  pairs <- lapply(pairs, infer, fit = fit, v = v)
  # A level's difference from the reference is then zero exactly when its coefficient is, and takes that test.
  if (no_products) for (level in c("b", "c")) {
    own <- paste0("arm", level)
    pairs[[paste(level, "- a")]]$p_value <- 2 * pnorm(-abs(coef(fit)[[own]]) / sqrt(v[own, own]))
  }
  holm <- p.adjust(sapply(pairs, `[[`, "p_value"), "holm")
  list(
    adjusted_means = lapply(means, function(mean) infer(fit, v, mean)[1:2]),
    pairs = Map(function(pair, p) c(pair, holm_p_value = p), pairs, holm)
  )
}
by_job <- function(fit, v) {
  effects <- lapply(split(d, d$job), function(rows) {
    standardised(fit, rows, treated = 1) - standardised(fit, rows, treated = 0)
  })
  steps <- with(effects, rbind(q - p, r - q))
  wald <- drop(steps[, 1] %*% solve(steps[, -1] %*% as.matrix(v) %*% t(steps[, -1]), steps[, 1])) / 2
  tests <- if (!inherits(v, "clubSandwich")) list(by_tests = list(job = list(statistic = wald)))
  c(list(by = list(job = lapply(effects, infer, fit = fit, v = v))), tests)
}
hc3 <- function(fit) sandwich::vcovHC(fit, "HC3")
cr2 <- function(fit) clubSandwich::vcovCR(fit, d$site, "CR2")
tight <- glm.control(epsilon = 1e-14, maxit = 100)
logistic <- function(formula) glm(formula, binomial, d, control = tight)
rates <- function(formula) glm(update(formula, . ~ . + offset(log(w))), poisson, d, control = tight)
nested <- function(v, ...) list(nested_models = lapply(list(...), function(fit) {
  list(coefficients = list(treated = list(estimate = coef(fit)[["treated"]], std_error = sqrt(v(fit)["treated", "treated"]))))
}))

cases <- list()
fit <- lm(log(y) ~ arm * x + z, d, weights = w)
cases$weighted_log_arms <- c(arms(fit, hc3(fit)), list(anova = anova_of(car::Anova(fit, vcov. = hc3(fit)), "F")))
fit <- lm(y ~ arm * x + z, d)
table <- car::Anova(fit)
cases$classical_arms <- c(arms(fit, vcov(fit)), list(anova = anova_of(table, "F value")))
for (term in names(cases$classical_arms$anova$terms)) cases$classical_arms$anova$terms[[term]]$deviance <- table[term, 1]
cases$classical_arms$arms <- lapply(split(d, d$arm), function(rows) {
  list(n = nrow(rows), columns = list(x = list(mean = mean(rows$x), sd = sd(rows$x))))
})
fit <- lm(y ~ arm + x, d)
cases$clustered_arms <- arms(fit, cr2(fit))
fit <- lm(y ~ arm + x + factor(site), d)
cases$absorbed_arms <- arms(fit, cr2(fit))
fit <- logistic(event ~ arm * z + x)
cases$binomial_arms <- c(arms(fit, vcov(fit)), list(anova = anova_of(car::Anova(fit), "LR Chisq")))
fit <- rates(count ~ arm + z)
wald <- car::Anova(fit, test.statistic = "Wald", vcov. = hc3(fit))
cases$poisson_arms <- c(arms(fit, hc3(fit), no_products = TRUE), list(anova = anova_of(wald, "Chisq")))

fit <- lm(y ~ treated * job + treated * x, d)
cases$by <- c(by_job(fit, hc3(fit)), nested(hc3, Raw = lm(y ~ treated, d), More = lm(y ~ treated + z + arm, d)))
fit <- lm(y ~ treated * job + x + factor(site), d)
cases$absorbed_by <- c(by_job(fit, cr2(fit)), nested(
  cr2, Raw = lm(y ~ treated + factor(site), d), More = lm(y ~ treated + z + arm + factor(site), d)
))
fit <- logistic(event ~ treated * job + x)
cases$binomial_by <- c(by_job(fit, vcov(fit)), nested(
  vcov, Raw = logistic(event ~ treated), More = logistic(event ~ treated + z + arm)
))

# For a probability, the difference in differences is what the treated rows gain by the product, afterwards.
fit <- logistic(event ~ treated * after + z)
x <- model.matrix(fit)[d$treated & d$after, ]
without <- x
without[, "treated:after"] <- 0
gain <- mean(plogis(x %*% coef(fit)) - plogis(without %*% coef(fit)))
cases$binomial_differences <- list(answer = list(effects = list(list(value = list(estimate = gain)))))
fit <- lm(y ~ treated * after * job, d)
cases$differences_by <- list(by = list(job = lapply(c(p = "p", q = "q", r = "r"), function(level) {
  weights <- as.numeric(names(coef(fit)) %in% c("treated:after", paste0("treated:after:job", level)))
  infer(fit, hc3(fit), c(weights %*% coef(fit), weights))
})))

lines <- mapply(function(name, case) {
  sprintf('"%s": %s', name, jsonlite::toJSON(case, auto_unbox = TRUE, digits = I(9)))
}, names(cases), cases)
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "comparisons.json")
