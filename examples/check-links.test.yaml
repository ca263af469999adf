cases:
  - name: the links of this folder lead somewhere
    expect:
      that:
        - output contains none broken

  - name: a broken link fails the run
    stubs:
      pages:
        output: a.md
      scan:
        output: "ok\nbroken a.md: gone.md"
    expect:
      status: failed
      error: 1 of 2 links lead nowhere
