"""What is known about an answer before, or just after, it is given."""
