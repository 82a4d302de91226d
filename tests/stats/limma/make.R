# Simulates a small study and records what R makes of it: limma 3.54, edgeR 3.40, statmod 1.5
# and lmerTest 3.1.
# Run in this folder: Rscript make.R
suppressMessages(library(edgeR))
set.seed(1)
genes <- 80
samples <- data.frame(group = rep(0:1, 6), pair = rep(1:6, each = 2), dose = round(rnorm(12), 2))
level <- exp(rnorm(genes, 4, 2)) %o% runif(12, 0.5, 2) * exp(rnorm(genes, 0, 0.6) %o% samples$group)
counts <- matrix(rnbinom(genes * 12, mu = level, size = 10), genes)
logged <- round(log2(counts + 1) + rnorm(genes * 12, 0, 0.1), 2)
gappy <- replace(logged, sample(length(logged), 120), NA)

test <- function(case, values, formula, trend = FALSE) {
  fit <- eBayes(lmFit(values, model.matrix(formula, samples)), trend = trend)
  top <- topTable(fit, "group", n = Inf, sort.by = "none", confint = TRUE)
  data.frame(case, signif(top[c("logFC", "CI.L", "t", "P.Value")], 10))
}
kept <- filterByExpr(counts, group = samples$group)
library <- calcNormFactors(DGEList(counts[kept, ]))
paired <- ~ factor(pair) + dose + group
results <- rbind(
  test("trend", logged, ~ dose + group, trend = TRUE),
  test("gappy", gappy, ~ dose + group),
  test("gappy_paired", gappy, ~ factor(pair) + group),
  test("voom_paired", voom(library, model.matrix(paired, samples)), paired),
  test("plain", logged, ~ group),
  test("voom", voom(library, model.matrix(~ group, samples)), ~ group)
)

# Six donors of one to three samples. The third and the fourth are in both groups.
samples$donor <- c(1, 2, 1, 2, 3, 3, 4, 4, 1, 5, 6, 5)
shared <- matrix(rnorm(genes * 6), genes)[, samples$donor] * runif(genes, 0, 2)
repeated <- round(rnorm(genes, 8) + shared + rnorm(genes * 12), 2)
repeated[1:10, 4] <- NA
consensus <- duplicateCorrelation(repeated, model.matrix(~ group, samples), block = samples$donor)
mixed <- t(apply(repeated, 1, function(y) {
  fit <- suppressMessages(lmerTest::lmer(y ~ group + (1 | donor), cbind(samples, y)))
  coef(summary(fit))["group", 1:3]
}))
mixed <- data.frame(signif(mixed, 7), rho = signif(tanh(consensus$atanh.correlations), 7),
                    consensus = signif(consensus$consensus.correlation, 7))
sets <- list(a = 1:15, b = 11:40, c = 61:80)
related <- logged
related[sets$c, ] <- round(related[sets$c, ] + rep(rnorm(12, 0, 0.5), each = 20), 2)
cameras <- camera(related, sets, model.matrix(~ group, samples), inter.gene.cor = NA, sort = FALSE)
for (name in c("samples", "counts", "logged", "gappy", "results", "repeated", "mixed", "related", "cameras")) {
  write.csv(get(name), paste0(name, ".csv"), row.names = FALSE, quote = FALSE)
}
