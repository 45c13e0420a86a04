# Settings for quick builds.
scale: 0.03
decays: [0.1, 0.6, 1.0]
crossed_decays: [0.6]
replicates: 2
reading_replicates: 1
simulated_students: 200
simulated_skills: 5
chains: 2
draws: 20
folds: 2
bootstrap: 20
cutoff_sweep: [0.1, 0.2]
truth_replicates: 2
