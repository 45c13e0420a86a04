"""Models: frozen descriptions whose `fit` returns a result that predicts, saves and tracks."""
