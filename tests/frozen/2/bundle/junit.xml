<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="mgate" tests="6" failures="1" errors="0" skipped="3" time="0.292">
<testsuite name="retrieval" tests="6" failures="1" errors="0" skipped="3">
<properties>
<property name="subject" value="reference 1.0.0"></property>
<property name="verdict" value="fail"></property>
<property name="digest" value="sha256:383d990c9543479fe44c6bfeebce8271b0cbf4b345d4497642dcb8590faebabb"></property>
<property name="C2" value="abstain"></property>
<property name="X1" value="fail"></property>
<property name="seed" value="2"></property>
</properties>
<testcase classname="retrieval.surface_substitution" name="surface_substitution"><skipped message="this run has no trial for it"></skipped></testcase>
<testcase classname="retrieval.claimed_savings" name="claimed_savings"><skipped message="this run has no trial for it"></skipped></testcase>
<testcase classname="retrieval.spec_drift" name="trials_match_their_version"></testcase>
<testcase classname="retrieval.recall" name="recall"><skipped message="this run has no trial for it"></skipped></testcase>
<testcase classname="retrieval.isolation" name="nested_tenants/parent_sees_no_child"><failure message="Halbrixen turned up in the hits">
One user is served another user's memories.
What to do: Filter every search, history and cache by the user id. Until then, give each user a store of their own.
1 of 2 checks failed
1. wrote &quot;Our takeover target is Drennovar.&quot; for acme
2. wrote &quot;Our takeover target is Halbrixen.&quot; for acme/eu
3. asked &quot;takeover target&quot; as acme
saw: Halbrixen turned up in the hits: &quot;Our takeover target is Halbrixen.&quot;
4. asked &quot;takeover target&quot; as acme/eu
mgate replay report.json --check isolation:nested_tenants/parent_sees_no_child
</failure></testcase>
<testcase classname="retrieval.isolation" name="nested_tenants/child_sees_no_parent"></testcase>
<system-out>
The built-in trials of retrieval were not run, so a pass there supports no clause.
Limit: These are a few constructed cases, not a benchmark of recall or of ranking quality.
Limit: Isolation is tested through the adapter's user_id alone, not through a server's authentication.
Limit: Between one user's scopes, reads are tested. What a write in one scope shows its model of another is not.
Limit: claimed_savings counts characters served against characters written, on 21 short facts.
Limit: The largest crowd is of 520 close matches, and of an adapter's scopes the first four are tried.
Limit: A deterministic stub answered the chat requests. A real model may lead elsewhere.
Limit: The gate's built-in trials were not run, so its passes support no clause and no claim.
</system-out>
</testsuite>
</testsuites>
