# Time cv.glmnet with its defaults: Rscript fit.R glmnet FOLDER FAMILY THREADS. The files are those of fit.py.
suppressMessages({ library(glmnet); library(doParallel) })
arguments <- commandArgs(trailingOnly = TRUE)
in_folder <- function(name) file.path(arguments[2], name)
read_numbers <- function(name) readBin(in_folder(name), "double", file.size(in_folder(name)) / 8)
family <- if (arguments[3] == "normal") "gaussian" else "binomial"
threads <- as.integer(arguments[4])
registerDoParallel(cores = threads)

y <- read_numbers("y")
x <- matrix(read_numbers("x"), nrow = length(y), byrow = TRUE)
fit <- function(x, y) cv.glmnet(x, y, family = family, foldid = seq_along(y) %% 10 + 1, parallel = threads > 1)
invisible(fit(matrix(rnorm(400), 200), rep(0:1, each = 100)))
seconds <- system.time(model <- fit(x, y))[["elapsed"]]
holdout <- matrix(read_numbers("holdout_x"), ncol = ncol(x), byrow = TRUE)
writeBin(c(seconds, predict(model, holdout, s = "lambda.min", type = "response")), in_folder("result"))
