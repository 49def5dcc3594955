channels:
  - conda-forge
dependencies:
  - python=3.12
  - joblib=1.6.0
  - matplotlib-base=3.11.2
  - numba=0.68.0
  - numpy=2.5.4
  - pandas=3.0.6
  - pyarrow=25.0.0
  - pytorch-cpu=2.13.0
  - scipy=1.18.1
  - pip
  - pip:
      - jinja2==3.1.6
      - platformdirs==4.16.0
      - plotly==7.3.0
      - pyyaml==6.0.5
      - QuantLib==1.44
      - safetensors==0.8.0
