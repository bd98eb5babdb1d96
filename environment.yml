# conda env create && conda activate ssmlib
name: ssmlib
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11,<3.14
  - click
  - ipykernel
  - joblib
  - jupyterlab
  - matplotlib-base
  - myst-nb
  - numba>=0.61
  - numpy>=2
  - pandas>=3
  - papermill
  - pesq
  - platformdirs
  - pooch
  - pysoundfile
  - pywavelets
  - scipy
  - soxr-python
  - sphinx-book-theme
  - tqdm
  - pip
  - pip: ["--editable ."]  # adds pystoi and sphinx-mathjax-offline, which need no compiler
