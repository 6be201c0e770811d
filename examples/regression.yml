# Fails a pull request that makes a library less accurate, slower or larger in memory.
# Copy it to .github/workflows/, and set the three values under `env`.
name: Benchmark
on: pull_request

permissions:
  contents: read

env:
  HARNESS: git+<URL of gbdt-harness's repository>
  ESTIMATOR: xgboost
  PACKAGE_FOLDER: python-package  # It holds pyproject.toml. Write . for the repository's root.

jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          path: base
          ref: ${{ github.event.pull_request.base.sha }}
          submodules: true
      - uses: actions/checkout@v5
        with:
          path: head
          submodules: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: pip install "$HARNESS"
      - name: Run both versions in turns
        run: >
          python -m harness run -e "$ESTIMATOR[env=['base/$PACKAGE_FOLDER','head/$PACKAGE_FOLDER']]"
          --threads 1 --out bench
      - name: Compare them
        run: python -m harness compare bench --format markdown >> "$GITHUB_STEP_SUMMARY"
