name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.12"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: requirements-dev.txt
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
          cache-dependency-path: vscode-extension/package-lock.json
      - name: Keep the fetched debuggers and editors
        uses: actions/cache@v4
        with:
          path: ~/.cache/cuda-dap
          key: tools-${{ hashFiles('tests/support/debuggers.py', 'src/cuda_dap/system/installer.py') }}
      # The runner is not root, and Ubuntu lets other users trace only their own children.
      - name: Allow the tests to attach
        run: sudo sysctl kernel.yama.ptrace_scope=0
      - run: .ci/run
