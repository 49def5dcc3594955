channels:
  - conda-forge
dependencies:
  - python=3.12
  - numba=0.68.0
  - numpy=2.5.4
  - pandas=3.0.6
  - pyarrow=25.0.0
  - pip
  - pip:
      - exchange-calendars==4.13.5
      - platformdirs==4.16.0
      - pydantic==2.14.4
      - python-calamine==0.12.0
      - QuantLib==1.44
      - yfinance==1.9.0
