"""Experiments: logs in, tidy tables out. No table but a table of predictions names a student."""
