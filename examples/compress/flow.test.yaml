cases:
  - name: the file comes back whole
    vars:
      source: flow.yaml
    expect:
      that:
        - output contains bytes became

  - name: a damaged result fails the run
    vars:
      source: flow.yaml
    stubs:
      compress:
        output: flow.yaml
    expect:
      status: failed
      failed: [report]
