name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  UV_SYSTEM_PYTHON: "1"
  UV_TORCH_BACKEND: cpu # Linux would otherwise fetch several GB of CUDA

defaults:
  run:
    shell: bash

jobs:
  tests:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", lint: true }
          - { os: ubuntu-24.04-arm, python: "3.13" }
          - { os: macos-latest, python: "3.12" }
          - { os: windows-latest, python: "3.11" }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install
        run: |
          python -m pip install uv
          uv pip install -e '.[dev]' -c constraints.txt
      - name: Lint
        if: matrix.lint
        run: |
          ruff check .
          ruff format --check .
          lint-imports
          mypy
      - name: Test
        run: pytest

  lower-bounds:
    name: The oldest versions that the requirements allow
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: |
          python -m pip install uv
          uv pip install --resolution lowest-direct -r pyproject.toml
          uv pip install --no-deps -e .
      - name: Run, sweep, report and replay
        run: |
          agentlab -m +experiment=fear learner.generations=3 arch=ann,rnn seed=0,1,2 tracker=tensorboard \
            hydra/launcher=joblib hydra.sweep.dir=outputs/fear
          agentlab report outputs/fear
          agentlab replay outputs/fear/0
          agentlab +experiment=exploration task=digits task.epochs=2 agents=3 learner.episodes=3 \
            hydra.run.dir=outputs/exploration
          agentlab report outputs/exploration
