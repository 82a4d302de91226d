# Simulates the inputs in values/, and records what sva 3.46, survival 3.5 and ConsensusClusterPlus
# 1.62 make of them. README.md has the calls behind the other files. Run here: Rscript make.R
suppressMessages({library(sva); library(survival); library(ConsensusClusterPlus)})
save <- function(x, name) {
  x <- as.data.frame(x)
  x[] <- lapply(x, function(column) if (is.double(column)) signif(column, 12) else column)
  write.csv(x, file.path("values", paste0(name, ".csv")), quote = FALSE)
}
set.seed(1)
n <- 60
patients <- sprintf("p%02d", seq_len(n))
subtype <- sample(rep(1:3, c(25, 20, 15)))
named <- function(x, prefix) `dimnames<-`(x, list(patients, sprintf("%s%02d", prefix, seq_len(ncol(x)))))
view <- function(width, prefix) {
  named(round(matrix(rnorm(3 * width, 0, 0.5), 3)[subtype, ] + rnorm(n * width), 2), prefix)
}
views <- list(a = view(30, "a"), b = view(20, "b"), c = view(15, "c"))
for (name in names(views)) save(views[[name]], name)
events <- named(matrix(rbinom(n * 12, 1, matrix(runif(36, 0, 0.6), 3)[subtype, ]), n), "m")
events[n, ] <- 0
save(events, "events")
clinical <- data.frame(
  subtype = letters[subtype], batch = sample(rep(1:3, c(30, 20, 10))),
  os_time = ceiling(rexp(n, 2^subtype / 100)), os_event = rbinom(n, 1, 0.8), row.names = patients
)
save(clinical, "clinical")

batched <- named(round(views$b * (0.5 + clinical$batch / 2) + matrix(rnorm(60), 3)[clinical$batch, ], 2), "b")
save(batched, "batched")
correct <- function(name, ...) save(t(ComBat(t(batched), clinical$batch, ...))[, 1:3], name)
correct("combat")
correct("combat_covariate", mod = model.matrix(~subtype, clinical))
correct("combat_mean_only", mean.only = TRUE)
correct("combat_reference", ref.batch = 2)

wald <- function(x) coef(summary(coxph(Surv(os_time, os_event) ~ x, clinical)))[, "Pr(>|z|)"]
save(data.frame(p = apply(views$a, 2, wald)), "cox_wald")

# The base clusterer also notes each run, so that the tests need not repeat R's random numbers.
runs <- list()
noted <- function(distances, k) {
  labels <- cutree(hclust(as.dist(distances), "ward.D2"), k)
  if (k == 3) runs[[length(runs) + 1]] <<- setNames(labels[patients], patients)
  labels
}
pdf(NULL)
found <- ConsensusClusterPlus(dist(views$a), 3, reps = 80, clusterAlg = "noted", seed = 1)
save(`colnames<-`(do.call(cbind, runs), seq_along(runs)), "consensus_runs")
save(`dimnames<-`(found[[3]]$consensusMatrix, list(patients, patients))[, 1:4], "consensus")
classes <- found[[3]]$consensusClass
by_cluster <- as.data.frame(calcICL(found)$clusterConsensus)
by_cluster <- by_cluster$clusterConsensus[by_cluster$k == 3]
save(data.frame(label = classes, cluster_consensus = by_cluster[classes]), "consensus_labels")
save(data.frame(label = cutree(hclust(dist(views$a), "ward.D"), 5)), "ward_d")
