# conda env create && conda activate ssmlib
name: ssmlib
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11,<3.15
  - av>=19
  - click
  - cloudpickle
  - ipykernel
  - joblib
  - jupyterlab
  - lazy-loader
  - matplotlib-base
  - myst-nb
  - numba>=0.61,<0.69
  - numpy>=2
  - pandas>=3
  - papermill
  - pesq
  - platformdirs
  - pooch
  - pydata-sphinx-theme<0.21
  - pysoundfile
  - pywavelets
  - scipy
  - soxr-python
  - sphinx-book-theme<1.5
  - tqdm
  - pip
  - pip: ["--editable ."]  # adds pystoi and sphinx-mathjax-offline, which need no compiler
