<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="7" failures="5" errors="0" time="0.261">
  <testsuite name="Support" errors="0" failures="5" skipped="1" timestamp="2027-01-02T19:15:34" time="0.202" tests="7">
    <testcase classname="Support passes" name="Support passes" time="0.001">
    </testcase>
    <testcase classname="Support fails" name="Support fails" time="0.001">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 2
Received: 1</failure>
    </testcase>
    <testcase classname="Support throws" name="Support throws" time="0">
      <failure>SyntaxError: Unexpected token &apos;x&apos;, &quot;x&quot; is not valid JSON</failure>
    </testcase>
    <testcase classname="Support throws plain" name="Support throws plain" time="0">
      <failure>Error: no reply</failure>
    </testcase>
    <testcase classname="Support counts" name="Support counts" time="0">
      <failure>Error: expect.assertions(1)

Expected one assertion to be called but received zero assertion calls.</failure>
    </testcase>
    <testcase classname="Support off" name="Support off" time="0">
      <skipped/>
    </testcase>
    <testcase classname="Support todo" name="Support todo" time="0">
    </testcase>
    <testcase classname="Support slow" name="Support slow" time="0.05">
      <failure>Error: thrown: &quot;Exceeded timeout of 50 ms for a test.
Add a timeout value to this test to increase the timeout, if this is a long-running test. See https://jestjs.io/docs/api#testname-fn-timeout.&quot;</failure>
    </testcase>
  </testsuite>
</testsuites>
