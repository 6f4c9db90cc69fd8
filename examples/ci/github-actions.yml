# Save as .github/workflows/elicitation.yml, and fill in GIT_URL and COMMIT.
name: Elicitation
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2  # the merge commit, and the target branch as its first parent
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: pip install "git+GIT_URL@COMMIT#subdirectory=client"
      - run: python -m venv /tmp/service && /tmp/service/bin/pip install "git+GIT_URL@COMMIT"
      - run: sh with-service.sh /tmp/service sh gate.sh HEAD^1 data/ratings.csv
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: elicitlab-results
          path: elicitlab-results
