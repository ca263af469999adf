# Scripts run in a test, so each one that builds or publishes has a stub.

cases:
  - name: an approved release is published with its notes
    vars:
      version: v1.2.0
    replies: replies.yaml
    stubs:
      checkout:
        output: 4f2a9c1
      test:
        output: ok
      build:
        output: app
      commits:
        output: "- Add CSV export"
      publish:
        output: released v1.2.0
    approve: [publish]
    expect:
      ran: [clean_up]
      that:
        - matrix.length == 6
        - output == released v1.2.0
      input:
        notes: Add CSV export
        publish: exported as CSV

  - name: failing tests cost no model call and publish nothing
    vars:
      version: v1.2.0
    stubs:
      checkout:
        output: 4f2a9c1
      test:
        error: 2 tests failed
      build:
        output: app
      commits:
        output: "- Add CSV export"
    expect:
      status: failed
      error: 2 tests failed
      ran: [clean_up]
      skipped: [notes, publish]
