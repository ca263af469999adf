cases:
  - name: the second draft is written with the critique of the first
    vars:
      brief: Announce CSV export
    replies: replies.yaml
    expect:
      that:
        - output contains export any report as CSV
      input:
        revise[1]/draft:
          - We have leveraged
          - "clarity: It is all jargon."

  - name: a text that never passes is no result
    vars:
      brief: Announce CSV export
    replies:
      draft: Some text
      scores:
        clarity:
          score: 1
          reason: It is unclear.
        coverage:
          score: 1
          reason: It says nothing.
    expect:
      status: failed
      error: still holds after 4 rounds
      skipped: [result]
