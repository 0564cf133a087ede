#!/bin/sh
# Gates a temporary copy of this example, with a noisy agent. It fails unless noise passes and a
# regression is blocked. The noise is seeded, so every demo is the same.
set -eu

example=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$example" "$scratch/repository"
cd "$scratch/repository"
rm -rf eval-runs evals/baseline.json

git init --quiet --initial-branch=main
git config user.name Demo
git config user.email demo@example.com
git config commit.gpgsign false

set_in_agent() {
  sed "s/^$1 = .*/$1 = $2/" agent.py >"$scratch/agent.py"
  cp "$scratch/agent.py" agent.py
}

commit() {
  git add --all
  git commit --quiet --no-verify --allow-empty -m "$1"
}

# Runs casegate, and fails unless it exits with $1 and its report matches $2.
expect() {
  wanted=$1 words=$2 status=0
  shift 2
  echo "\$ casegate $*"
  casegate "$@" >"$scratch/report" || status=$?
  cat "$scratch/report"
  if [ "$status" != "$wanted" ] || ! grep -qi -- "$words" "$scratch/report"; then
    echo "The demo failed: casegate exited $status, and should exit $wanted and match \"$words\"." >&2
    exit 1
  fi
}

printf '\n== 1. The agent varies from run to run, as a model does. Main learns how, over eight merges.\n\n'
set_in_agent TEMPERATURE 0.7
for merge in 1 2 3 4 5 6 7 8; do
  echo "# Revision $merge" >>policy.md
  commit "Revise the policy"
  echo "\$ casegate baseline update    # after merge $merge"
  casegate baseline update >"$scratch/report" 2>&1 || { cat "$scratch/report"; exit 1; }
done
commit "Update the baseline"
expect 0 "Flaky" history

printf '\n== 2. A harmless change: the policy gains a section on gift cards.\n\n'
git switch --quiet -c gift-cards
printf '\n## Gift cards\nGift cards do not expire.\n' >>policy.md
commit "Explain gift cards"
expect 0 "lower.* not confirmed" check

printf '\n== 3. A worse agent: replies are cut to one sentence.\n\n'
git switch --quiet -c shorter-replies main
set_in_agent MAX_SENTENCES 1
commit "Shorten the replies"
expect 1 "answer before" check

printf '\nA case that failed by chance did not block the harmless change. The worse agent was blocked.\n'
