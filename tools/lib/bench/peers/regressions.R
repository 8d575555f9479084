# One fit by one of R's packages. It leaves answer.json in the folder.
#
# Arguments: WORKLOAD PEER FOLDER

arguments <- commandArgs(trailingOnly = TRUE)
workload <- arguments[1]
peer <- arguments[2]
folder <- arguments[3]
suppressMessages(library(peer, character.only = TRUE))

read_doubles <- function(path) readBin(path, "double", file.size(path) / 8)

read_table <- function() {
  paths <- list.files(file.path(folder, "columns"), full.names = TRUE)
  table <- setNames(lapply(paths, read_doubles), basename(paths))
  if (!is.null(table[["X"]])) dim(table$X) <- c(length(table$y), length(table$X) / length(table$y))
  table
}

# glmnet ends a path once the deviance hardly falls, so it gives the first part of ours.
lasso <- function(family) {
  function(table) {
    path <- cv.glmnet(table$X, table$y, family = family, nfolds = 5)$glmnet.fit
    function() list("path/lambda" = path$lambda, "path/coefficients" = as.vector(path$beta))
  }
}

# A user's table is a data frame with integers for its levels, so it is made one before the timing.
as_frame <- function(table) {
  data.frame(X = table$X, y = table$y, lapply(table[c("level0", "level1")], as.integer))
}

fixed_effects <- function(table) {
  model <- as.formula(paste("y ~", paste(grep("^X", names(table), value = TRUE), collapse = " + "),
                            "| level0 + level1"))
  fit <- feols(model, table, cluster = ~level0, nthreads = as.integer(Sys.getenv("OMP_NUM_THREADS")))
  errors <- se(fit)
  function() list(coefficients = coef(fit), std_error = errors, within_r2 = r2(fit, "wr2"))
}

# Each fits the table, and returns a function that gives the first values of some datasets of
# /linear.
fits <- list(
  "fixed-effects fixest" = fixed_effects,
  "lasso glmnet" = lasso("gaussian"),
  "logistic-lasso glmnet" = lasso("binomial")
)

table <- read_table()
if (peer == "fixest") table <- as_frame(table)
seconds <- system.time(answer <- fits[[paste(workload, peer)]](table))[["elapsed"]]
values <- sapply(answer(), function(own) paste(sprintf("%.17g", own), collapse = ", "))
writeLines(sprintf('{"seconds": %.6f, "version": "%s", "values": {%s}}', seconds,
                   packageVersion(peer),
                   paste(sprintf('"%s": [%s]', names(values), values), collapse = ", ")),
           file.path(folder, "answer.json"))
