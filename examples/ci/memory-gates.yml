# Copy this to .github/workflows/. It expects a clone of mgate in vendor/mgate, an adapter in memory/adapter.py,
# a baseline in memory/baseline.json (the report of an earlier run with the same flags), and accepted failures in
# memory/accepted.json, such as the file beside this one.
# --strict exits 4 unless wildcard erases were sent, so the adapter must say disposable = True.
name: Memory gates

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gates:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      POLICY: >-
        --baseline memory/baseline.json
        --accept memory/accepted.json
        --require residual_recall,X1
        --strict
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install the store and mgate
        run: pip install . ./vendor/mgate
      - name: Nothing got worse that is not accepted, erased text is not served, and users are kept apart
        run: |
          read -ra policy <<< "$POLICY"
          mgate run --adapter memory/adapter.py:Adapter "${policy[@]}" --out report.json
      - name: Show what is new, what is accepted and why
        if: ${{ !cancelled() && hashFiles('report.json') != '' }}
        # Each command ends with the policy's exit status, which the step above has already given to the job.
        run: |
          read -ra policy <<< "$POLICY"
          for out in summary.md report.html junit.xml; do
            mgate report report.json "${policy[@]}" --out "$out" || test -s "$out"
          done
          cat summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && hashFiles('report.json') != '' }}
        with:
          name: memory-gates
          path: |
            report.json
            report.html
            junit.xml
