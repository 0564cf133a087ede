<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="2" disabled="1" errors="0" time="0" timestamp="2027-01-02T19:15:28.010" name="AllTests">
  <testsuite name="Support" tests="5" failures="2" disabled="1" skipped="1" errors="0" time="0" timestamp="2027-01-02T19:15:28.010">
    <testcase name="Passes" file="t.cc" line="3" status="run" result="completed" time="0" timestamp="2027-01-02T19:15:28.010" classname="Support">
      <properties>
        <property name="score" value="0.75"/>
      </properties>
    </testcase>
    <testcase name="Fails" file="t.cc" line="4" status="run" result="completed" time="0" timestamp="2027-01-02T19:15:28.010" classname="Support">
      <failure message="t.cc:4&#x0A;Expected equality of these values:&#x0A;  1&#x0A;  2" type=""><![CDATA[t.cc:4
Expected equality of these values:
  1
  2]]></failure>
    </testcase>
    <testcase name="Throws" file="t.cc" line="5" status="run" result="completed" time="0" timestamp="2027-01-02T19:15:28.010" classname="Support">
      <failure message="unknown file&#x0A;C++ exception with description &quot;no reply&quot; thrown in the test body." type=""><![CDATA[unknown file
C++ exception with description "no reply" thrown in the test body.]]></failure>
    </testcase>
    <testcase name="Skips" file="t.cc" line="6" status="run" result="skipped" time="0" timestamp="2027-01-02T19:15:28.010" classname="Support">
      <skipped message="t.cc:6&#x0A;later"><![CDATA[t.cc:6
later]]></skipped>
    </testcase>
    <testcase name="DISABLED_Off" file="t.cc" line="7" status="notrun" result="suppressed" time="0" timestamp="1970-01-01T00:00:00.000" classname="Support" />
  </testsuite>
</testsuites>
