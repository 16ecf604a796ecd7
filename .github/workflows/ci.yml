name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last is the default; .ci/run finds the oldest and the newest.
          python-version: |
            3.10
            3.14
            3.12
      - run: bash .ci/run

  # This job has not been run yet, and nothing else tests on Windows.
  windows:
    runs-on: windows-latest
    env:
      PYTHONUTF8: "1"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install -r requirements-dev.txt -e .
      - run: python -m pip install --no-deps --target .venv/old-sdk openai==0.28.1 tqdm
      - run: python -m pytest -q -n auto --all -k "not in_all_scenarios"
