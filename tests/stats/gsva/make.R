# Simulates a small study and records what GSVA 1.46.0 and R 4.2.2 make of it.
# Run in this folder: Rscript make.R
suppressMessages(library(GSVA))
set.seed(1)
genes <- sprintf("G%03d", 1:150)
values <- round(matrix(rnorm(150 * 12, rnorm(150, 8, 2)), 150), 2)
dimnames(values) <- list(genes, sprintf("S%02d", 1:12))
sets <- lapply(c(small = 6, middle = 15, large = 40), function(size) sort(sample(genes, size)))

score <- function(...) gsva(values, sets, verbose = FALSE, ...)
ranks <- apply(values, 2, rank, ties.method = "first")
scores <- list(
  gsva = score(method = "gsva"),
  ssgsea_raw = score(method = "ssgsea", ssgsea.norm = FALSE),
  ssgsea = score(method = "ssgsea"),
  zscore = score(method = "zscore"),
  diffrank = t(sapply(sets, function(set) colMeans(ranks[set, ]) - colMeans(ranks[!genes %in% set, ])))
)
scores <- do.call(rbind, lapply(names(scores), function(method)
  data.frame(method, set = names(sets), signif(scores[[method]], 13))))
members <- data.frame(set = rep(names(sets), lengths(sets)), gene = unlist(sets))
tails <- data.frame(overlap = c(1, 40, 150, 3), size = c(5, 100, 200, 9000), drawn = c(10, 60, 300, 50),
                    universe = c(20000, 20000, 18000, 20000))
tails$p <- with(tails, phyper(overlap - 1, size, universe - size, drawn, lower.tail = FALSE))

write.csv(values, "values.csv", quote = FALSE)
for (name in c("scores", "members", "tails")) {
  write.csv(get(name), paste0(name, ".csv"), row.names = FALSE, quote = FALSE)
}
