<?xml version="1.0" encoding="UTF-8"?>
<testsuites errors="0" failures="1" name="promptfoo" skipped="0" tests="3" time="0.009">
  <testsuite errors="0" failures="1" name="[echo] prompt 1" skipped="0" tests="3" time="0.009" timestamp="2027-01-02T19:15:30.312Z">
    <testcase name="test 1: refund" time="0.004" classname="[echo] prompt 1"></testcase>
    <testcase name="test 2: shipping" time="0.003" classname="[echo] prompt 1">
      <failure message="Assertion failed" type="assertion">Score: 0.5
Reason: Assertion failed
Failed assertions:
- contains</failure>
    </testcase>
    <testcase name="test 3" time="0.002" classname="[echo] prompt 1"></testcase>
  </testsuite>
</testsuites>
