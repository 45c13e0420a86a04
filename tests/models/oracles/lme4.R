# Froze lme4.csv from the simulated logs beside it: Rscript lme4.R
library(lme4)
before <- function(gain, d, start = 0) head(Reduce(function(s, g) d * s + g, gain, start, accumulate = TRUE), -1)
formulas <- list(
  AFM = correct ~ n + (1 | student) + (1 | skill) + (0 + n | skill),
  PFA = correct ~ s + f + (1 | student) + (1 | skill) + (0 + s | skill) + (0 + f | skill),
  RPFA = correct ~ r + f1 + (1 | student) + (1 | skill) + (0 + r | skill) + (0 + f1 | skill)
)
rows <- NULL
for (name in c("varied", "flat", "many_skills")) {
  log <- read.csv(paste0("simulated_", name, ".csv"))
  run <- function(gain, d, start = 0) ave(gain, log$student, log$skill, FUN = function(g) before(g, d, start))
  x <- as.numeric(log$correct)
  log <- transform(log, n = run(x * 0 + 1, 1), s = run(x, 1), f = run(1 - x, 1), f1 = run(1 - x, 0.1),
                   r = run(x, 0.7) / run(x * 0 + 1, 0.7, 1 + 0.7 + 0.49))
  for (model in names(formulas)) {
    fit <- glmer(formulas[[model]], log, binomial, nAGQ = 1, control = glmerControl("bobyqa", tolPwrss = 1e-12))
    sds <- as.data.frame(VarCorr(fit))
    student <- sds$grp == "student"
    by_term <- setNames(sds$sdcor[!student], sds$var1[!student])[names(fixef(fit))]
    rows <- rbind(rows, data.frame(
      log = name, model, loglik = as.numeric(logLik(fit)), aic = AIC(fit), bic = BIC(fit),
      student_sd = sds$sdcor[student], estimate = fixef(fit),
      se = sqrt(diag(as.matrix(suppressWarnings(vcov(fit, use.hessian = FALSE))))), sd = by_term
    ))
  }
}
write.csv(format(rows, digits = 9), "lme4.csv", row.names = FALSE, quote = FALSE)
