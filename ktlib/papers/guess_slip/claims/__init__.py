"""Every checkable claim of the paper, each with the rule that decides it."""

from ktlib.papers.guess_slip.claims import arithmetic, logs

CLAIMS = [*arithmetic.CLAIMS, *logs.CLAIMS]
