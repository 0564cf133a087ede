# Measures a tagged commit against the last release that passed. Put the job that publishes below, with
# `needs: release-gate`. The artifact holds report.md for the release notes and report.json as the record.
name: casegate release

on:
  push:
    tags: ["*[0-9]*"]

permissions: {}

concurrency:
  group: casegate-release-${{ github.ref }}
  cancel-in-progress: false

jobs:
  release-gate:
    name: release-gate
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # this release's earlier runs
      statuses: write # the verdict, so that a blocked tag never becomes the reference
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      # "Re-run all jobs" drops a run's artifacts. The cache keeps its results, so a failure is not rolled again.
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: eval-runs/*/run.json
          key: casegate-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: casegate-${{ github.run_id }}-
      - id: casegate
        uses: example/casegate@0000000000000000000000000000000000000000
        env:
          MODEL_API_KEY: ${{ secrets.MODEL_API_KEY }} # zizmor: ignore[secrets-outside-env]
      - if: always() && steps.casegate.outputs.artifact-path
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.casegate.outputs.artifact-name }}
          path: ${{ steps.casegate.outputs.artifact-path }}
          overwrite: true
      - if: always() && steps.casegate.outputs.artifact-path
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: eval-runs/*/run.json
          key: casegate-${{ github.run_id }}-${{ github.run_attempt }}
