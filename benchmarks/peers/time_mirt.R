# Time R mirt at its default settings. Prints one JSON line a fit.
#
#     Rscript time_mirt.R FULL.csv SUBSAMPLE.csv...
#
# Answers are coded 0 for the key, 1, 2, ... for the distractors, and NA for a blank.
suppressMessages({library(mirt); library(jsonlite)})
files <- commandArgs(trailingOnly = TRUE)
read_answers <- function(file) read.csv(file) + 1

timed <- function(work, data, ...) {
  seconds <- system.time(model <- suppressWarnings(suppressMessages(
    mirt(data, 1, itemtype = "2PLNRM", key = rep(1, ncol(data)), verbose = FALSE, ...)
  )))[["elapsed"]]
  found <- list(work = work, seconds = seconds, log_likelihood = logLik(model), converged = extract.mirt(model, "converged"))
  cat(toJSON(found, auto_unbox = TRUE, digits = 10), "\n")
  model
}

full <- mod2values(timed("full fit", read_answers(files[1])))
for (file in files[-1]) {
  data <- read_answers(file)
  timed("cold refit", data)
  # A warm start needs the same options, which a subsample of sparse data can lack.
  if (nrow(mirt(data, 1, itemtype = "2PLNRM", key = rep(1, ncol(data)), pars = "values")) == nrow(full)) {
    timed("warm refit", data, pars = full)
  }
}
