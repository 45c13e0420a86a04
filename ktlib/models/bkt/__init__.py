"""Bayesian Knowledge Tracing: one recursion, and the ways to choose its parameters."""
