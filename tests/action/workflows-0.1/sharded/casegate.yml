# Gates pull requests and the merge queue. Make the job "casegate" a required check.
# Add no path filter: a skipped workflow leaves the check pending, and casegate skips by itself.
name: casegate

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, labeled]
  pull_request_review:
    types: [submitted, dismissed]
  merge_group:

permissions: {}

concurrency:
  group: casegate-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

jobs:
  measure:
    name: measure
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # earlier runs to reuse
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 2
          persist-credentials: false
      # "Re-run all jobs" drops a run's artifacts. The cache keeps its results, so a failure is not rolled again.
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: eval-runs/*/run.json
          key: casegate-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: casegate-${{ github.run_id }}-
      - id: casegate
        uses: example/casegate@0000000000000000000000000000000000000000
        with:
          mode: run
          shard: ${{ matrix.shard }}/2
        env:
          MODEL_API_KEY: ${{ secrets.MODEL_API_KEY }} # zizmor: ignore[secrets-outside-env]
      - if: always() && steps.casegate.outputs.artifact-path
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: casegate-shard-${{ matrix.shard }}
          path: ${{ steps.casegate.outputs.artifact-path }}
          overwrite: true

  casegate:
    name: casegate
    needs: measure
    if: always() # a skipped job would count as a pass
    runs-on: ubuntu-latest
    permissions: # This job runs the pull request's code, so it can write nothing.
      contents: read
      actions: read # earlier runs to reuse
      pull-requests: read # approvals
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 2
          persist-credentials: false
      # "Re-run all jobs" drops a run's artifacts. The cache keeps its results, so a failure is not rolled again.
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: eval-runs/*/run.json
          key: casegate-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: casegate-${{ github.run_id }}-
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: casegate-shard-*
          path: eval-runs/shards
      - id: casegate
        uses: example/casegate@0000000000000000000000000000000000000000
        with:
          comment: false
          run: eval-runs/shards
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

  comment:
    name: comment
    needs: casegate
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      actions: read # the report
      pull-requests: write # the comment
    steps:
      - uses: example/casegate/host@0000000000000000000000000000000000000000
        continue-on-error: true # the job above is the gate
        with:
          mode: report
