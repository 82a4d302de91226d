# Simulates a small trial with tied times, and records what R makes of it.
# survival 3.5-3, survminer 0.4.9, glmnet 4.1-6. Run in this folder: Rscript make.R
suppressMessages({library(survival); library(glmnet)})
set.seed(1)
n <- 120
d <- data.frame(group = rep(1:3, each = n / 3), age = round(rnorm(n, 60, 10)), arm = rbinom(n, 1, 0.5))
genes <- matrix(round(rnorm(n * 12), 2), n, dimnames = list(NULL, paste0("g", 1:12)))
hazard <- exp(0.03 * (d$age - 60) + 0.7 * (d$group == 3) - d$arm * (d$group == 1) + 0.6 * genes[, 1])
death <- 30 * (rexp(n) / hazard)^ifelse(d$group == 2, 1.6, 0.8)
leaving <- runif(n, 20, 120)
d$time <- ceiling(pmin(death, leaving))
d$event <- as.integer(death <= leaving)
write.csv(cbind(d, genes), "patients.csv", row.names = FALSE, quote = FALSE)
y <- Surv(d$time, d$event)
d$group <- factor(d$group)

curves <- survfit(y ~ group, d)
steps <- summary(curves, censored = TRUE)
landmarks <- summary(curves, times = c(12, 36, 60))
overall <- survdiff(y ~ group, d)
model <- coxph(y ~ age + group, d)
index <- concordance(model)
single <- lapply(1:12, function(j) summary(coxph(y ~ genes[, j])))
within <- coxph(y ~ age + group + group:arm, d)
path <- function(alpha) {
  as.matrix(coef(glmnet(genes, y, "cox", alpha = alpha, lambda = c(0.2, 0.1, 0.03, 0.005),
                        standardize = FALSE, thresh = 1e-14)))
}
values <- list(
  curve = with(steps, cbind(time, n.risk, n.event, n.censor, surv, lower, upper)),
  medians = summary(curves)$table[, c("median", "0.95LCL", "0.95UCL")],
  landmarks = with(landmarks, cbind(surv, lower, upper, std.err)),
  restricted = summary(curves, rmean = 50)$table[, c("rmean", "se(rmean)")],
  logrank = with(overall, cbind(chisq, obs, exp, diag(var))),
  pairwise = na.omit(c(survminer::pairwise_survdiff(Surv(time, event) ~ group, d)$p.value)),
  cox = cbind(summary(model)$coefficients[, c(1, 3, 5)], summary(model)$conf.int[, 3:4]),
  likelihoods = model$loglik,
  concordance = c(index$concordance, sqrt(index$var), index$count[1:3]),
  over_age = unlist(anova(coxph(y ~ age, d), model)[2, 2:4]),
  unadjusted = exp(c(coef(coxph(y ~ group, d)), coef(coxph(y ~ age, d)))),
  zph = cox.zph(model)$table,
  zph_unadjusted = cox.zph(coxph(y ~ group, d))$table[1, ],
  treatment = summary(within)$conf.int[4:6, c(1, 3, 4)],
  interaction = unlist(anova(coxph(y ~ age + group + arm, d), within)[2, 2:4]),
  single = t(sapply(single, function(s) {
    c(s$coefficients[c(1, 3, 5)], s$sctest[3], s$logtest[3])
  })),
  lasso = path(1), elastic_net = path(0.5), ridge = path(0)
)
long <- do.call(rbind, lapply(names(values), function(name) {
  m <- as.matrix(values[[name]])
  cells <- apply(signif(m, 11), 1, paste, collapse = " ")
  data.frame(name, cells)
}))
write.csv(long, "results.csv", row.names = FALSE, quote = FALSE)
