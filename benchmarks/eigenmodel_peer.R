# One chain of R's eigenmodel, through its exported steps, so that each draw can be kept.
# Arguments: the matrix (NA for hidden pairs), burn-in, draws, and the file to write.
library(eigenmodel)
given <- commandArgs(TRUE)
Y <- unname(as.matrix(read.table(given[1])))
burn <- as.integer(given[2])
draws <- as.integer(given[3])
n <- nrow(Y)
X <- array(dim = c(n, n, 0))
R <- 2
eigenmodel_setup(R = R, seed = 1)
kept <- matrix(0, draws, R * (n + 1))
started <- proc.time()
for (s in seq_len(burn + draws)) {
  Z <- rZ_fc()
  UL <- rUL_fc()
  if (s > burn) kept[s - burn, ] <- c(diag(UL$L), UL$U)
}
spent <- proc.time() - started
writeBin(c(spent[["elapsed"]], spent[["user.self"]] + spent[["sys.self"]], t(kept)), given[4])
