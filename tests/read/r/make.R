# Writes the files in this folder: Rscript make.R
# R 4.2.2, Biobase 2.58, SummarizedExperiment 1.28, MultiAssayExperiment 1.24, edgeR 3.40, Matrix 1.5
suppressMessages({library(MultiAssayExperiment); library(Biobase); library(edgeR); library(survival)})

genes <- c("TP53", "ESR1", "EGFR", "MYC")
patients <- c("P-1", "P-2", "P-3", "P-4", "P-5", "Zoë")
counts <- matrix(1:24 * 100L, 4, dimnames = list(genes, patients))
protein <- matrix(c(NA, 2:12) / 4 - 1, 2, dimnames = list(c("AKT1", "PTEN"), patients))
clinical <- data.frame(
  os_days = c(10, 20, 30, 40, 50, NA), os_event = c(TRUE, FALSE, TRUE, FALSE, FALSE, NA),
  stage = factor(c("II", "I", NA, "II", "I", "III")), age = c(50L, NA, 60L, 61L, 62L, 63L),
  biopsy = as.Date("2020-01-30") + c(0:4, NA), row.names = patients
)

saveRDS(counts, "matrix.rds")
saveRDS(Matrix::Matrix(counts, sparse = TRUE), "sparse.rds")
saveRDS(data.frame(gene = genes, counts, check.names = FALSE, row.names = NULL), "frame.rds")
saveRDS(list(omics = list(mrna = t(counts), protein = protein), clinical = clinical), "list.rds")
saveRDS(list(x = rbind(counts, MET = 1, RB1 = 2, AR = 3), stage = clinical$stage, genes = 1:7,
             age = rev(setNames(clinical$age, patients))), "vectors.rds")
mrna <- counts
helper <- compiler::cmpfun(function(x) x + 1)
save(mrna, protein, clinical, helper, file = "workspace.RData", compress = "xz")
saveRDS(ExpressionSet(counts, AnnotatedDataFrame(clinical)), "eset.rds")
saveRDS(DGEList(counts, samples = clinical), "dgelist.rds")

ranges <- GRanges("chr1", IRanges(1:4, 11:14), gene_name = genes)
names(ranges) <- paste0("ENSG0000000000", 1:4, ".1")
assays <- list(counts = unname(counts), tpm = unname(counts) / 8)
saveRDS(SummarizedExperiment(assays, rowRanges = ranges, colData = clinical), "ranged.rds")

multi_assay <- function(rna_ids, protein_ids) {
  experiments <- list(
    mrna = SummarizedExperiment(`colnames<-`(counts, rna_ids)),
    protein = `colnames<-`(protein[, 6:1], protein_ids)
  )
  sample_map <- listToMap(list(
    mrna = data.frame(primary = patients, colname = rna_ids),
    protein = data.frame(primary = rev(patients), colname = protein_ids)
  ))
  MultiAssayExperiment(experiments, clinical, sample_map)
}
saveRDS(multi_assay(paste0("rna", 1:6), paste0("run", 1:6)), "multi_assay.rds")
saveRDS(multi_assay(paste0("array", 1:6), paste0("array", 1:6)), "same_column_names.rds")
