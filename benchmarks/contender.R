# Times glmnet on one job: Rscript contender.R FOLDER CORES SECONDS. It writes what contender.py does.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
cores <- as.integer(arguments[2])
if (cores > 1) doParallel::registerDoParallel(cores = cores)

spec <- jsonlite::fromJSON("spec.json")
read <- function(name, what = "double", size = 8) readBin(name, what, file.size(name) / size, size)
x <- read("x", size = if (spec$precision == "float32") 4 else 8)
x <- if (spec$storage == "sparse") {
  Matrix::sparseMatrix(
    i = read("indices", "integer", 4), p = read("starts", "integer", 4), x = x,
    dims = c(spec$rows, spec$columns), index1 = FALSE
  )
} else {
  matrix(x, spec$rows, spec$columns, byrow = spec$storage == "C")
}
y <- drop(matrix(read("y"), spec$rows, byrow = TRUE))
family <- if (spec$family == "gamma") Gamma(link = "log") else spec$family
if (spec$family == "gaussian" && is.matrix(y)) family <- "mgaussian"
if (spec$family == "cox") y <- survival::Surv(y[, 1], y[, 2])
weights <- if (spec$weighted) read("weights")
folds <- read("folds", "integer", 4) + 1

run <- function() {
  if (!is.null(spec$method)) {
    return(cv.glmnet(x, y, family = spec$family, nfolds = 5)$glmnet.fit)
  }
  if (spec$task != "cv") {
    return(glmnet(x, y, family = spec$family, alpha = spec$l1_ratio, weights = weights, lambda = spec$lambdas))
  }
  cv.glmnet(
    x, y, family = family, alpha = spec$l1_ratio, weights = weights, lambda = spec$lambdas, foldid = folds,
    parallel = cores > 1, type.multinomial = "grouped", cox.ties = "efron", relax = spec$penalty == "relaxed"
  )$glmnet.fit
}

# The first call loads and compiles R code.
invisible(cv.glmnet(matrix(rnorm(200), 50), rep(0:1, 25), family = "binomial", nfolds = 3))
cat("ready\n")
times <- c()
while (sum(times) < as.numeric(arguments[3]) && length(times) < 200) {
  start <- Sys.time()
  fit <- suppressWarnings(run())
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
outputs <- lapply(if (is.list(coef(fit))) coef(fit) else list(coef(fit)), as.matrix)
writeBin(as.vector(do.call(rbind, c(list(fit$lambda), if (spec$family == "cox") 0, outputs))), "answer")
writeLines(jsonlite::toJSON(list(times = times), digits = NA), "result.json")
