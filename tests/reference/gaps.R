# Writes gaps.csv, and mice's pooled estimates for it into gaps.json. Run from the project's root.
set.seed(14)
n <- 400
z <- rnorm(n)
x <- 0.5 * z + rnorm(n)
g <- factor(c("a", "b", "c")[1 + (runif(n) < plogis(z)) * (1 + (runif(n) < 0.5))])
signal <- 0.8 * x + 0.5 * z + 0.6 * (g == "b") - 0.4 * (g == "c")
d <- data.frame(y = round(signal + rnorm(n), 3), event = rbinom(n, 1, plogis(signal)), x = round(x, 3), z = round(z, 3), g)
d$x[runif(n) < plogis(-1.4 + 0.8 * d$z)] <- NA
d$g[runif(n) < 0.15] <- NA
write.csv(d, "tests/reference/gaps.csv", row.names = FALSE, quote = FALSE)

m <- 100
pooled <- function(response, family) {
  drawn <- mice::mice(d[c(response, "x", "z", "g")], m = m, defaultMethod = c("norm", "logreg", "polyreg", "polr"), printFlag = FALSE)
  fits <- lapply(mice::complete(drawn, "all"), function(each) glm(reformulate(c("x", "z", "g"), response), family, each))
  found <- mice::pool(fits)$pooled
  list(estimate = found$estimate, std_error = sqrt(found$t), between = found$b)
}

# Rubin's rules alone, on five tables that are filled by a rule that a test can repeat.
filled <- lapply(1:5, function(k) transform(d, x = ifelse(is.na(x), sin(k * seq_len(n)), x)))
fits <- lapply(filled, lm, formula = y ~ x + z)
rules <- summary(mice::pool(fits))
# D1, from its definition (van Buuren, Flexible Imputation of Missing Data, 5.3.1).
slopes <- t(sapply(fits, coef))[, -1]
within <- Reduce(`+`, lapply(fits, vcov))[-1, -1] / 5
increase <- (1 + 1 / 5) * sum(diag(cov(slopes) %*% solve(within))) / 2
joint <- drop(colMeans(slopes) %*% solve(within, colMeans(slopes))) / 2 / (1 + increase)

jsonlite::write_json(
  list(m = m, y = pooled("y", gaussian), event = pooled("event", binomial), rules = as.list(rules[-1]), joint = joint),
  "tests/reference/gaps.json", digits = NA, auto_unbox = TRUE, pretty = TRUE
)
