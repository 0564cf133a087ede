#!/bin/sh
# SANDBOX is set by the example's own environment; in a container it is empty.
reply="$SANDBOX/logs/agent/reply.txt"
if grep -q "30 days" "$reply"; then
  reward=1
else
  reward=0
  echo "The reply must state: 30 days."
fi
echo "$reward" > "$SANDBOX/logs/verifier/reward.txt"
