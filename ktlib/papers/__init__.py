"""The papers. Each has a folder of its studies and figures, with `parameters.Parameters` and `claims.CLAIMS`."""

PAPERS = {"recency": "Galyardt & Goldin", "guess_slip": "Baker, Corbett & Aleven"}  # each one's folder, and its authors
