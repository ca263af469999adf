# For sample.diff. A list gives one reply for each chunk, and its last for all further ones.
bugs:
  - findings:
      - {file: users.go, line: 30, severity: medium, message: The rows are never closed.}
  - findings: []
security:
  - findings:
      - {file: users.go, line: 11, severity: high, message: The name is pasted into SQL.}
  - findings: []
