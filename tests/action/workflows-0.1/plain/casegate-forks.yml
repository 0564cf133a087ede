# Posts the report of a fork's pull request, whose own token cannot. It checks out nothing and runs none of the
# fork's code. A repository with no forks can delete this file.
name: casegate forks

on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [casegate]
    types: [completed]

permissions: {}

concurrency:
  group: casegate-forks-${{ github.event.workflow_run.head_repository.full_name }}-${{ github.event.workflow_run.head_branch }}
  cancel-in-progress: false

jobs:
  comment:
    name: comment
    if: github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    permissions:
      actions: read # the report
      pull-requests: write # the comment
    steps:
      - uses: example/casegate/host@0000000000000000000000000000000000000000
        with:
          mode: report
