cases:
  - name: an item on two pages counts once
    vars:
      repo: acme/app
      page_size: 2
    replies: replies.yaml
    stubs:
      pages[0]/page:
        output: '[{"number": 12, "title": "Uploads are lost", "state": "open"}, {"number": 10, "title": "Typo", "state": "closed"}]'
      pages[1]/page:
        output: '[{"number": 10, "title": "Typo", "state": "closed"}]'
    expect:
      that:
        - totals.changed == 2
        - totals.open == 1
      input:
        summary: "#12 (open) Uploads are lost"
        slack: "acme/app: 2 changed, 1 of them open"

  - name: a quiet day costs no model call
    vars:
      repo: acme/app
    stubs:
      page:
        output: "[]"
      slack: {}
    expect:
      skipped: [summary]

  - name: a failure is reported to Slack
    vars:
      repo: acme/app
    stubs:
      page:
        output: "<html>Down for maintenance</html>"
    expect:
      status: failed
      input:
        slack: The nightly report failed at pages
