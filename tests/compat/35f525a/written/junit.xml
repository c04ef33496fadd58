<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="grouser" tests="1" skipped="0" failures="0" errors="0">
    <testsuite name="grouser" tests="1" skipped="0" errors="0" failures="0">
        <testcase name="../drives/sports.mcap" classname="grouser" time="0.050"/>
    </testsuite>
</testsuites>
