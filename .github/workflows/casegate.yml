# Gates examples/support-agent with this commit's own action.
name: casegate

on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  merge_group:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      mode: { type: choice, options: [auto, promote, ask], default: auto }

permissions: {}

concurrency:
  group: casegate-${{ github.event.pull_request.number || github.ref }}-${{ inputs.mode }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

jobs:
  casegate:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions: { actions: read, contents: read, pull-requests: read }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        id: gate
        with:
          publish: false
          mode: ${{ inputs.mode }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.gate.outputs.artifact-path
        continue-on-error: true
        with:
          name: ${{ steps.gate.outputs.artifact-name }}
          path: ${{ steps.gate.outputs.artifact-path }}

  publish:
    needs: casegate
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions: { actions: write, contents: write, issues: write, pull-requests: write }
    steps:
      # The default branch's action, so that a pull request's code never has this token.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          persist-credentials: false
      - uses: ./host
        with:
          mode: publish
