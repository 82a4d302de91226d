# Records GOSemSim 2.24's similarities, on the GO and annotations that the package bundles
# (GO.db and org.Hs.eg.db 3.16). Run in this folder: Rscript make.R
suppressMessages({library(GOSemSim); library(GO.db)})
genes <- c("ESR1", "FOXA1", "COL10A1", "MATN2", "MKI67", "KRT5")
parents <- list(BP = GOBPPARENTS, MF = GOMFPARENTS, CC = GOCCPARENTS)

# This release looks for relations under other names than its table has, and so weighs all alike.
GOSemSim:::.initial()
edges <- do.call(rbind, lapply(names(parents), function(aspect) {
  table <- toTable(parents[[aspect]])
  relationship <- sub("isa", "is_a", sub(" ", "_", table[[3]]))
  data.frame(go_id = table[[1]], parent = table[[2]], relationship, Ontology = aspect)
}))
assign("gotbl", edges, envir = .GOSemSimEnv)

terms <- pairs <- NULL
set.seed(1)
for (aspect in names(parents)) {
  go <- godata("org.Hs.eg.db", keytype = "SYMBOL", ont = aspect)
  ids <- sample(unique(go@geneAnno$GO[go@geneAnno$SYMBOL %in% genes]), 6)
  measure <- function(both, similarity, ...) {
    values <- sapply(c(wang = "Wang", resnik = "Resnik", lin = "Lin"), function(name) {
      apply(both, 1, function(pair) similarity(pair[1], pair[2], name))
    })
    data.frame(aspect, ..., first = both[, 1], second = both[, 2], signif(values, 10))
  }
  terms <- rbind(terms, measure(t(combn(ids, 2)), function(a, b, name) termSim(a, b, go, name)))
  pairs <- rbind(pairs, measure(t(combn(genes, 2)), function(a, b, name) {
    geneSim(a, b, go, name, drop = "IEA", combine = "BMA")[[1]]
  }))
}
write.csv(terms, "terms.csv", row.names = FALSE, quote = FALSE)
write.csv(pairs, "genes.csv", row.names = FALSE, quote = FALSE)
