cases:
  - name: a serious finding fails the run, and the report is still given
    vars:
      diff: &diff |
        diff --git a/users.go b/users.go
        @@ -10 +10 @@
        +db.Query("SELECT * FROM users WHERE name = '" + name + "'")
    replies: &serious
      bugs:
        findings: []
      security:
        findings:
          - file: users.go
            line: 10
            severity: high
            message: The name is pasted into SQL.
    expect:
      status: failed
      failed: [gate]
      that:
        - "output contains users.go:10: high"
      input:
        security: SELECT * FROM users

  - name: with fail_on never, it only reports
    vars:
      diff: *diff
      fail_on: never
    replies: *serious
    expect:
      skipped: [gate]

  - name: a lock file is not reviewed
    vars:
      diff: |
        diff --git a/go.sum b/go.sum
        @@ -1 +1 @@
        +example.com/db v1.1.0 h1:new=
    expect:
      skipped: [bugs, security]
      that:
        - output == No findings.
