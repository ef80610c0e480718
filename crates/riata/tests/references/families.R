# Writes families.json. Run from the project's root: Rscript crates/riata/tests/references/families.R
# Needs the R packages glmnet and jsonlite. The targets are made from diabetes.csv, as tests/engine/peers.rs makes them.
library(glmnet)
glmnet.control(fdev = 0, devmax = 1, mxitnr = 1000, epsnr = 1e-14, pmin = 1e-30, mxit = 1000, eps = 1e-12)

table <- read.csv("examples/diabetes.csv")
x <- as.matrix(table[, 1:9])
row <- seq_len(nrow(x)) - 1
survival <- survival::Surv(ceiling(table$Y / 10), row %% 3 != 0)

reference <- function(name, y, family, outputs = 1, alpha = 1, weights = 0.5 + row %% 4, ...) {
  offset <- drop(0.5 * sin(outer(row, seq_len(outputs))))
  solve <- function(lambda) {
    glmnet(
      x, y, family = family, weights = weights, offset = offset, alpha = alpha, lambda = lambda,
      control = list(thresh = 1e-16, maxit = 1e8), ...
    )
  }
  lambdas <- solve(NULL)$lambda[1] * 10^seq(-0.1, -2, length.out = 8)
  fit <- solve(lambdas)
  by_output <- lapply(if (outputs > 1) coef(fit) else list(coef(fit)), function(values) {
    values <- t(as.matrix(values))
    unname(if (ncol(values) == ncol(x)) cbind(0, values) else values)
  })
  list(name = name, l1_ratio = alpha, lambdas = lambdas, outputs = unname(by_output))
}

classes <- (table$Y > 100) + (table$Y > 200)
cases <- list(
  reference("poisson", floor(table$Y / 40), "poisson", alpha = 0.6),
  reference("gamma", table$Y, Gamma(link = "log")),
  reference("multinomial", classes, "multinomial", 3, type.multinomial = "grouped"),
  reference("by class", classes, "multinomial", 3, alpha = 0.8),
  reference("several", cbind(table$Y, 4 * table$S6), "mgaussian", 2),
  reference("several", cbind(table$Y, 4 * table$S6), "mgaussian", 2, alpha = 0.5),
  reference("breslow", survival, "cox", cox.ties = "breslow"),
  reference("efron", survival, "cox", alpha = 0.7, cox.ties = "efron"),
  reference("strata", stratifySurv(survival, row %% 2), "cox", cox.ties = "efron")
)
lines <- vapply(cases, function(case) jsonlite::toJSON(case, digits = I(10), auto_unbox = TRUE), "")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "crates/riata/tests/references/families.json")
