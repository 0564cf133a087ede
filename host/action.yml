name: casegate on the host
description: casegate on the job's own toolchain, for suites that need it, Docker, macOS or Windows.

inputs:
  github-token:
    description: Reads the base commit and earlier runs, posts the comment, and writes the history and the baseline.
    default: ${{ github.token }}
  path:
    description: A suite's name, folder or eval file. Empty means every suite in casegate.toml.
    default: ""
  run:
    description: Results from an earlier step, one path a line, judged in place of running the suite.
    default: ""
  publish:
    description: With false, write nothing to GitHub, and leave that to a job with mode publish.
    default: "true"
  comment:
    description: Whether to keep one comment on the pull request. true, false or on-block.
    default: "true"
  mode:
    description: auto (by the event), check, promote, ask, release, calibrate, rebaseline, run, publish or report.
    default: auto
  agent:
    description: The agent to measure, for runners that take one.
    default: ""
  shard:
    description: With mode run, the share of the suite to measure, as I/N.
    default: ""
  trials:
    description: With mode calibrate, the number of trials.
    default: "10"
  max-cost-usd:
    description: With mode calibrate, the most to spend, in place of the config's limits.
    default: ""
  since:
    description: With mode release, the tag to compare with. Empty means the last release that passed.
    default: ""
  jobs:
    description: How many suites run side by side.
    default: "1"
  wait-on-draft:
    description: Spend nothing on a draft pull request, and block it as not measured yet.
    default: "false"
  report-only:
    description: A trial period. The report says what would block, and the job passes.
    default: "false"

outputs:
  verdict:
    description: pass, block or error.
    value: ${{ steps.gate.outputs.verdict }}
  blocking:
    description: The number of cases that block.
    value: ${{ steps.gate.outputs.blocking }}
  regressed:
    description: The number of regressed cases.
    value: ${{ steps.gate.outputs.regressed }}
  improved:
    description: The number of improved cases.
    value: ${{ steps.gate.outputs.improved }}
  unchanged:
    description: The number of unchanged cases.
    value: ${{ steps.gate.outputs.unchanged }}
  new:
    description: The number of new cases.
    value: ${{ steps.gate.outputs.new }}
  removed:
    description: The number of removed cases.
    value: ${{ steps.gate.outputs.removed }}
  redefined:
    description: The number of redefined cases.
    value: ${{ steps.gate.outputs.redefined }}
  incomplete:
    description: The number of cases that were not measured.
    value: ${{ steps.gate.outputs.incomplete }}
  flaky:
    description: The number of cases that are lower, but not confirmed.
    value: ${{ steps.gate.outputs.flaky }}
  accepted:
    description: The number of accepted changes.
    value: ${{ steps.gate.outputs.accepted }}
  report-markdown:
    description: The path of the Markdown report, from the workspace.
    value: ${{ steps.gate.outputs.report-markdown }}
  report-json:
    description: The path of the JSON report.
    value: ${{ steps.gate.outputs.report-json }}
  report-html:
    description: The path of the HTML report.
    value: ${{ steps.gate.outputs.report-html }}
  report-junit:
    description: The path of the JUnit report.
    value: ${{ steps.gate.outputs.report-junit }}
  artifact-path:
    description: The folder to upload, for the publishing job and so that later jobs reuse the runs.
    value: ${{ steps.gate.outputs.artifact-path }}
  artifact-name:
    description: The name to upload that folder under.
    value: ${{ steps.gate.outputs.artifact-name }}

runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      run: source "$GITHUB_ACTION_PATH/start.sh"
      env:
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_PUBLISH: ${{ inputs.publish }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_TRIALS: ${{ inputs.trials }}
        INPUT_MAX_COST_USD: ${{ inputs.max-cost-usd }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_JOBS: ${{ inputs.jobs }}
        INPUT_WAIT_ON_DRAFT: ${{ inputs.wait-on-draft }}
        INPUT_REPORT_ONLY: ${{ inputs.report-only }}
