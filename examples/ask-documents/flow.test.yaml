cases:
  - name: the model is shown the page that holds the answer
    vars:
      question: "How long is parental leave?"
    replies: replies.yaml
    expect:
      that:
        - find[0].source == handbook/leave.pdf
        - find[0].page == 2
      input:
        answer: 16 weeks of parental leave

  - name: a table's row stays together
    vars:
      question: "What may a hotel in Berlin cost?"
    expect:
      input:
        answer: "| Berlin | 140 EUR | 40 EUR |"
