"""Every checkable claim of the paper, each with the rule that decides it."""

from ktlib.papers.claims import Reading
from ktlib.papers.recency.claims import arithmetic, best_model, decays, main, simulation

CLAIMS = [*main.CLAIMS, *arithmetic.CLAIMS, *decays.CLAIMS, *best_model.CLAIMS, *simulation.CLAIMS]
READINGS = {
    "ghosts in F": Reading("The ghost attempts count in F too. The paper says that they affect only R.", True),
    "two-state start": Reading("With failure sequences, students start as they do with two states.", True),
    "both changes": Reading("Ghosts in F, and the two-state start.", True),
    "while learning": Reading("Only the answers before a simulated student's last state count.", True),
    "R beside S": Reading("Similar means that the two values of R are nearer in ratio than those of S.", True),
    "six answers": Reading("The weights are normalised over the last six answers.", True),
    "ten answers": Reading("The weights are normalised over the last ten answers. The paper states no window.", True),
    "F as a share": Reading("The text's F is (1 − d)F, whose weights sum to 1, as those that it lists do.", True),
    "slopes centred on zero": Reading("Slopes have a mean of zero. The paper says only that they are random.", True),
    "decays tuned": Reading("Each fold tunes R-PFA's decays on its training students, as the paper advises.", True),
}
CHAPTERS = {  # that show each section's claims
    **dict.fromkeys(("3", "3.2"), "recency/3-models"),
    "4.1": "recency/4-1-data",
    "4.2": "recency/4-2-decays",
    "4.3": "recency/4-3-best-model",
    **dict.fromkeys(("5.1", "5.2"), "recency/5-simulation"),
    "6": "recency/6-conclusions",
}
