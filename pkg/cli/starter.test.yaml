# Run these:  braidrun test flow.yaml
# A test calls no model and sends nothing. A case gives a model's answers under replies,
# and stands in for any other step under stubs.

cases:
  - name: the notes are about the topic
    vars:
      topic: tides
    expect:
      ran: [questions, title]
      that:
        - title == Notes on tides
        - output contains What do we know about tides?

  - name: the notes start with the title
    stubs:
      title:
        output: My title
    expect:
      that:
        - output contains My title
