"""Cross-validated prediction of clinical columns."""
