# conda env create -f environment.yml, from this folder. pip adds ktlib and whatever else it needs.
name: ktlib
channels: [conda-forge, nodefaults]
dependencies:
  - python >=3.11,<3.15
  - jupyter-book >=1.0.4,<2
  - jupytext
  - numba
  - numpy
  - pandas >=3
  - papermill
  - pyarrow
  - scipy
  - seaborn
  - statsmodels
  - pip
  - pip:
      - .
