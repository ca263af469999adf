cases:
  - name: the model sees the subject and the text
    vars:
      subject: Invoice 17
      ticket: I was charged twice
    replies:
      label:
        team: billing
        urgent: true
        summary: Charged twice
    expect:
      that:
        - output.team == billing
        - output.urgent == true
      input:
        label:
          - "Subject: Invoice 17"
          - charged twice

  - name: a team that does not exist is no result
    vars:
      subject: Hello
      ticket: Can I sue you
    replies:
      label:
        team: legal
        urgent: false
        summary: A question
    expect:
      status: failed
      error: no usable reply
