cases:
  - name: the model is told what each team does, and its choice is the team
    vars:
      ticket: The Pay button does nothing
    replies:
      sort: engineering
    expect:
      that:
        - team == engineering
      input:
        sort: even on a payment page
