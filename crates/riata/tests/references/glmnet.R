# Writes glmnet.json. Run from the project's root: Rscript crates/riata/tests/references/glmnet.R
# Needs the R packages glmnet and jsonlite.
library(glmnet)
glmnet.control(fdev = 0, devmax = 1, mxitnr = 1000, epsnr = 1e-14, pmin = 1e-30)

reference <- function(example, columns, alpha, extras, intercept = TRUE, standardize = TRUE) {
  table <- read.csv(file.path("examples", paste0(example, ".csv")))
  x <- as.matrix(table[, seq_len(columns)])
  y <- table[[ncol(table)]]
  logistic <- example == "wdbc"
  if (logistic) y <- as.numeric(y == "M")
  row <- seq_len(nrow(x)) - 1
  folds <- row %% 5 + 1
  weights <- if (extras) 0.5 + row %% 4 else rep(1, nrow(x))
  offset <- if (extras) sin(row) * (if (logistic) 0.5 else 20) else rep(0, nrow(x))
  # These sum to the number of columns, because glmnet rescales them so.
  factors <- if (extras) c(0, 2, rep(1, columns - 2)) else rep(1, columns)
  lower <- if (extras) c(-Inf, -Inf, -Inf, -Inf, 0, rep(-Inf, columns - 5)) else rep(-Inf, columns)
  upper <- if (extras) c(Inf, Inf, 4, rep(Inf, columns - 3)) else rep(Inf, columns)
  arguments <- list(
    x = x, y = y, family = if (logistic) "binomial" else "gaussian", alpha = alpha, weights = weights,
    offset = offset, penalty.factor = factors, lower.limits = lower, upper.limits = upper,
    intercept = intercept, standardize = standardize, control = list(thresh = 1e-14, maxit = 1e8)
  )
  top <- do.call(glmnet, arguments)$lambda[1]
  lambdas <- top * 10^seq(-0.1, if (logistic) -2.2 else -3, length.out = 12)
  fit <- do.call(cv.glmnet, c(arguments, list(lambda = lambdas, foldid = folds, keep = TRUE)))

  # cv.glmnet's own curve clips probabilities, so the curve is rebuilt from its held-out predictions.
  link <- fit$fit.preval
  loss <- if (logistic) 2 * (log1p(exp(link)) - y * link) else (y - link)^2
  totals <- as.vector(rowsum(weights, folds))
  by_fold <- rowsum(loss * weights, folds) / totals
  mean <- colSums(by_fold * totals) / sum(totals)
  se <- sqrt(colSums(sweep(by_fold, 2, mean)^2 * totals) / sum(totals) / 4)
  list(
    example = example, columns = columns, l1_ratio = alpha, extras = extras, intercept = intercept,
    standardize = standardize, top = top, lambdas = lambdas, mean = unname(mean), se = unname(se),
    coefficients = unname(t(as.matrix(coef(fit$glmnet.fit))))
  )
}

cases <- list(
  reference("diabetes", 10, 1, FALSE),
  reference("diabetes", 10, 0.4, FALSE),
  reference("diabetes", 10, 0, FALSE),
  reference("diabetes", 10, 0.7, TRUE),
  reference("diabetes", 10, 0.5, FALSE, intercept = FALSE),
  reference("diabetes", 10, 0.5, FALSE, standardize = FALSE),
  reference("wdbc", 30, 1, FALSE),
  reference("wdbc", 30, 0, FALSE),
  reference("wdbc", 12, 0.5, TRUE)
)
lines <- vapply(cases, function(case) jsonlite::toJSON(case, digits = I(12), auto_unbox = TRUE), "")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "crates/riata/tests/references/glmnet.json")
