"""`python -m ktlib` is the `ktlib` command."""

from ktlib.cli import main

main()
