name: casegate
description: Run an AI agent's evals, compare them case by case with the baseline, and block regressions.
branding:
  icon: check-square
  color: green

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
  blocking:
    description: The number of cases that block.
  regressed:
    description: The number of regressed cases.
  improved:
    description: The number of improved cases.
  unchanged:
    description: The number of unchanged cases.
  new:
    description: The number of new cases.
  removed:
    description: The number of removed cases.
  redefined:
    description: The number of redefined cases.
  incomplete:
    description: The number of cases that were not measured.
  flaky:
    description: The number of cases that are lower, but not confirmed.
  accepted:
    description: The number of accepted changes.
  report-markdown:
    description: The path of the Markdown report, from the workspace.
  report-json:
    description: The path of the JSON report.
  report-html:
    description: The path of the HTML report.
  report-junit:
    description: The path of the JUnit report.
  artifact-path:
    description: The folder to upload, for the publishing job and so that later jobs reuse the runs.
  artifact-name:
    description: The name to upload that folder under.

runs:
  using: docker
  image: Dockerfile
