# Promotes the baseline on every merge. By hand: calibrate measures the noise, rebaseline accepts what the default
# branch now scores, and auto, like the weekly run, only looks for drift in the provider's model.
name: casegate baseline

on:
  push:
    branches: ["main"]
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
    inputs:
      mode:
        description: What to do
        type: choice
        options: [calibrate, rebaseline, promote, auto]
        default: calibrate
      max-cost-usd:
        description: The most that a calibration may cost, in place of the config's limit
        type: string
        required: false

permissions: {}

concurrency: # A newer push replaces a waiting one, so manual runs wait in a line of their own.
  group: casegate-baseline-${{ github.event_name }}
  cancel-in-progress: false

jobs:
  measure:
    name: measure
    if: github.event_name == 'push'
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

  baseline:
    name: baseline
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: write # the baseline's commit
      pull-requests: write # its pull request, where the branch is protected
      actions: read # earlier runs to reuse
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
        if: github.event_name == 'push'
        with:
          pattern: casegate-shard-*
          path: eval-runs/shards
      - id: casegate
        uses: example/casegate@0000000000000000000000000000000000000000
        with:
          mode: ${{ inputs.mode || 'auto' }}
          max-cost-usd: ${{ inputs.max-cost-usd }}
          run: ${{ github.event_name == 'push' && 'eval-runs/shards' || '' }}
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
