# Writes values.tsv, centroids.tsv and expected.tsv: Rscript make.R (R 4.2, base packages only)
set.seed(1)
centroids <- round(matrix(rnorm(90), 30, dimnames = list(paste0("g", 1:30), c("A", "B", "C"))), 1)
values <- round(0.6 * centroids[, rep(1:3, 5)] + rnorm(30, 8, 2) + rnorm(450), 1)
values[sample(450, 20)] <- NA
colnames(values) <- sprintf("P%02d", 1:15)
centred <- values - apply(values, 1, median, na.rm = TRUE)
rho <- cor(centred, centroids, method = "spearman", use = "pairwise.complete.obs")
p <- sapply(1:15, function(i) {
  cor.test(centred[, i], centroids[, which.max(rho[i, ])], "greater", "spearman", FALSE)$p.value
})
save <- function(table, name) write.table(table, name, sep = "\t", quote = FALSE)
save(centroids, "centroids.tsv")
save(values, "values.tsv")
save(data.frame(rho, p_value = pmin(3 * p, 1)), "expected.tsv")
