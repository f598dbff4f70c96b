name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tox:
    name: ${{ matrix.environment }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { environment: checks, python: "3.11" }
          - { environment: minimum, python: "3.11" }
          - { environment: py313, python: "3.13" }
          - { environment: package, python: "3.12" }
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # reno builds the release notes from the history
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install tox
      - run: tox -e ${{ matrix.environment }}
