cases:
  - name: a refund goes to billing
    vars:
      ticket: I was charged twice
    replies:
      team: billing
      billing: We will refund the second charge.
    expect:
      ran: [billing]
      skipped: [engineering, spam]
      that:
        - output.team == billing
        - output.reply contains refund
      input:
        billing: I was charged twice

  - name: a fault goes to engineering, with the known workaround
    vars:
      ticket: Large uploads fail in the browser
    replies:
      team: engineering
    expect:
      that:
        - output.team == engineering
      input:
        engineering: desktop app

  - name: spam is closed with no reply
    vars:
      ticket: Cheap watches
    replies:
      team: spam
    expect:
      skipped: [billing, engineering]
      that:
        - close == true
        - output.reply == ''
