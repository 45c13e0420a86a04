"""Logistic models: each is a list of terms, fitted by the estimator that suits its structure."""
