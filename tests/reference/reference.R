# R's answers for one data set, as JSON. `python -m benchmarks.against_r --store` runs it.
#
#     Rscript reference.R CODED.csv OUT.json
#
# CODED.csv has a column `focal` (0, 1 or NA) and then the items: 0 for the key, 1, 2, ... for
# the distractors, NA for a blank.
suppressMessages({library(mirt); library(psych); library(jsonlite)})
arguments <- commandArgs(trailingOnly = TRUE)
table_read <- read.csv(arguments[1])
focal <- table_read$focal
codes <- table_read[-1]
scored <- as.data.frame(1 * (codes == 0))
items <- seq_along(codes)

estimate <- function(data, type, ...) {
  mirt(data, 1, itemtype = type, TOL = 1e-7, verbose = FALSE, technical = list(NCYCLES = 5000), ...)
}
values <- function(model, name) sapply(items, function(i) coef(model)[[i]][1, name])
errors <- function(model, name) sapply(items, function(i) coef(model, printSE = TRUE)[[i]]["SE", name])
# mirt may return a mirrored fit.
direction <- function(model) sign(cor(fscores(model)[, 1], rowSums(scored, na.rm = TRUE)))
category_slopes <- function(model, i) {
  found <- coef(model)[[i]][1, ]
  found[grep("^ak", names(found))]
}

nested <- estimate(codes + 1, ifelse(sapply(codes, max, na.rm = TRUE) > 1, "2PLNRM", "2PL"), key = rep(1, ncol(codes)))
# Bock's own form, with free slopes: mirt's default form converges poorly on weak items.
bock <- mirt(codes, 1, "nominal", pars = "values")
bock$est[bock$name == "a1"] <- FALSE
bock$value[bock$name == "a1"] <- 1
bock$est[grepl("^ak[1-9]", bock$name)] <- TRUE
bock$value[grepl("^ak[1-9]", bock$name)] <- -1
nominal <- estimate(codes, "nominal", pars = bock)
two_pl <- estimate(scored, "2PL", SE = TRUE)
three_pl <- estimate(scored, "3PL", optimizer = "nlminb")
rasch <- estimate(scored, "Rasch")
ability <- fscores(nested, full.scores.SE = TRUE, quadpts = 61)
theta <- fscores(two_pl, quadpts = 61)

# The supplement's chi-square, in ability groups of 100 or more.
grouped <- sapply(items, function(i) {
  seen <- !is.na(scored[[i]])
  at <- theta[seen, 1]
  group <- rep(0, length(at))
  while (any(left <- group == 0)) {
    lowest <- left & at <= sort(at[left])[sum(left) %/% (sum(left) %/% 100)]
    group[if (sum(left & !lowest) < 100) left else lowest] <- max(group) + 1
  }
  expected <- tapply(probtrace(extract.item(two_pl, i), at)[, 2], group, mean)
  sum(table(group) * (tapply(scored[[i]][seen], group, mean) - expected)^2 / (expected * (1 - expected)))
})

# The total score, with a blank counted as its chance under a Rasch model with fixed abilities.
equated <- function(marks) {
  cells <- data.frame(right = c(marks), student = factor(row(marks)), item = factor(col(marks)))
  blank <- is.na(cells$right)
  if (any(blank)) {
    model <- suppressWarnings(glm(right ~ student + item, binomial, cells))
    marks[blank] <- predict(model, cells[blank, ], type = "response")
  }
  round(rowSums(marks))
}
total <- equated(as.matrix(scored[!is.na(focal), ]))
group <- focal[!is.na(focal)]
stratified <- function(answer) {
  counts <- table(group, answer, total)
  mantelhaen.test(counts[, , apply(apply(counts, c(1, 3), sum), 2, min) > 0, drop = FALSE])
}
mh <- lapply(scored[!is.na(focal), ], function(right) stratified(factor(right, c(1, 0))))
distractors <- sapply(codes[!is.na(focal), ], function(code) {
  wrong <- ifelse(code > 0, code, NA)
  if (length(table(wrong)) > 2 && min(table(wrong)) >= 20) unname(stratified(wrong)$statistic) else NA
})
rasch_b <- function(which) -values(estimate(scored[focal %in% which, ], "Rasch"), "d")
gap <- rasch_b(1) - rasch_b(0)
reliability <- suppressWarnings(alpha(scored, warnings = FALSE))
upper <- function(matrix) t(matrix)[lower.tri(matrix)]
complete <- !anyNA(scored)

set.seed(1)
square <- matrix(rpois(25, 30), 5)

write_json(list(
  versions = list(R = as.character(getRversion()), mirt = as.character(packageVersion("mirt")), psych = as.character(packageVersion("psych"))),
  nested_log_likelihood = logLik(nested),
  nested_key_slope = direction(nested) * values(nested, "a1"),
  nested_slope_gap = direction(nested) * unlist(lapply(items, function(i) diff(category_slopes(nested, i)))),
  ability = direction(nested) * ability[, 1],
  ability_se = ability[, 2],
  nominal_log_likelihood = logLik(nominal),
  nominal_slope_gap = direction(nominal) * unlist(lapply(items, function(i) diff(category_slopes(nominal, i)))),
  two_pl_log_likelihood = logLik(two_pl),
  two_pl_slope = direction(two_pl) * values(two_pl, "a1"),
  two_pl_intercept = values(two_pl, "d"),
  two_pl_slope_se = errors(two_pl, "a1"),
  two_pl_ability = direction(two_pl) * theta[, 1],
  two_pl_aic_bic = c(extract.mirt(two_pl, "AIC"), extract.mirt(two_pl, "BIC")),
  three_pl_log_likelihood = logLik(three_pl),
  three_pl_guessing = values(three_pl, "g"),
  rasch_log_likelihood = logLik(rasch),
  rasch_difficulty = -values(rasch, "d"),
  grouped_chi_square = grouped,
  s_x2 = if (complete) itemfit(two_pl, "S_X2")$S_X2,
  s_x2_p = if (complete) itemfit(two_pl, "S_X2")$p.S_X2,
  q3 = upper(residuals(two_pl, type = "Q3", verbose = FALSE)),
  alpha = reliability$total$raw_alpha,
  alpha_without = reliability$alpha.drop$raw_alpha,
  difficulty = colMeans(scored, na.rm = TRUE),
  rest_correlation = sapply(items, function(i) cor(scored[[i]], rowMeans(scale(scored[-i], scale = FALSE), na.rm = TRUE), use = "complete")),
  phi = upper(cor(scored, use = "pairwise")),
  tetrachoric = upper(suppressMessages(tetrachoric(scored, global = FALSE, smooth = FALSE))$rho),
  delta_mh = sapply(mh, function(test) -2.35 * log(test$estimate)),
  delta_se = sapply(mh, function(test) 2.35 * diff(log(test$conf.int)) / (2 * qnorm(0.975))),
  mh_p = sapply(mh, function(test) test$p.value),
  mh_p_adjusted = p.adjust(sapply(mh, function(test) test$p.value), "BH"),
  group_phi = sapply(scored, function(right) cor(right, focal, use = "complete")),
  lord_l = 2.35 * (gap - mean(gap)),
  distractor_chi_square = distractors,
  square = square,
  bowker = unlist(mcnemar.test(square, correct = FALSE)[c("statistic", "parameter", "p.value")])
), arguments[2], digits = 8, auto_unbox = TRUE, na = "null", null = "null")
