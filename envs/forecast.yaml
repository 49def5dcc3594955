channels:
  - conda-forge
dependencies:
  - python=3.12
  - numba=0.68.0
  - numpy=2.5.4
  - pandas=3.0.6
  - pyarrow=25.0.0
  - pytorch-cpu=2.13.0
  - scipy=1.18.1
  - pip
  - pip:
      - exchange-calendars==4.13.5
      - platformdirs==4.16.0
      - safetensors==0.8.0
