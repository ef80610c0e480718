# Times glmnet: Rscript contender.R CORES SECONDS. It reads and writes what contender.py does.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
cores <- as.integer(arguments[1])
seconds <- as.numeric(arguments[2])
if (cores > 1) doParallel::registerDoParallel(cores = cores)

read <- function(name, what = "double", size = 8) readBin(name, what, file.size(name) / size, size)

read_x <- function(spec) {
  x <- read("x", size = if (spec$precision == "float32") 4 else 8)
  if (spec$storage != "sparse") {
    return(matrix(x, spec$rows, spec$columns, byrow = spec$storage == "C"))
  }
  Matrix::sparseMatrix(
    i = read("indices", "integer", 4), p = read("starts", "integer", 4), x = x,
    dims = c(spec$rows, spec$columns), index1 = FALSE
  )
}

# Returns the function to time.
entry <- function(spec) {
  x <- read_x(spec)
  y <- drop(matrix(read("y"), spec$rows, byrow = TRUE))
  family <- if (spec$family == "gamma") Gamma(link = "log") else spec$family
  if (spec$family == "gaussian" && is.matrix(y)) family <- "mgaussian"
  if (spec$family == "cox") y <- survival::Surv(y[, 1], y[, 2])
  weights <- if (spec$weighted) read("weights")
  folds <- read("folds", "integer", 4) + 1
  function() {
    if (!is.null(spec$method)) {
      return(cv.glmnet(x, y, family = spec$family, nfolds = 5)$glmnet.fit)
    }
    if (spec$task %in% c("path", "single")) {
      return(glmnet(x, y, family = spec$family, alpha = spec$l1_ratio, weights = weights, lambda = spec$lambdas))
    }
    cv.glmnet(
      x, y, family = family, alpha = spec$l1_ratio, weights = weights, foldid = folds,
      lambda = if (spec$task == "cv") spec$lambdas,
      parallel = cores > 1, type.multinomial = "grouped", cox.ties = "efron", relax = spec$penalty == "relaxed"
    )$glmnet.fit
  }
}

time_job <- function(folder) {
  setwd(folder)
  spec <- jsonlite::fromJSON("spec.json")
  run <- entry(spec)
  cat("ready\n")
  times <- c()
  while (sum(times) < seconds && length(times) < 200) {
    start <- Sys.time()
    fit <- suppressWarnings(run())
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  outputs <- lapply(if (is.list(coef(fit))) coef(fit) else list(coef(fit)), as.matrix)
  writeBin(as.vector(do.call(rbind, c(list(fit$lambda), if (spec$family == "cox") 0, outputs))), "answer")
  writeLines(jsonlite::toJSON(list(times = times), digits = NA), "result.json")
  cat("done\n")
}

# The first call loads and compiles R code.
invisible(cv.glmnet(matrix(rnorm(200), 50), rep(0:1, 25), family = "binomial", nfolds = 3))
input <- file("stdin", "r")
while (length(folder <- readLines(input, 1))) time_job(folder)
