# Sums up the last day of a GitHub repository's tickets and pull requests, and posts that to Slack.
#
#   GITHUB_TOKEN=... SLACK_WEBHOOK_URL=... braidrun run flow.yaml --var repo=OWNER/NAME
#
# For "braidrun serve flow.yaml", which runs it each night, give repo a value below.

name: nightly-report

triggers:
  - name: nightly
    type: schedule
    cron: "0 6 * * *"
    timezone: UTC

variables:
  repo:
  api: https://api.github.com
  hours: 24
  page_size: 100

agents:
  editor:
    preset: writer
    overrides:
      tool_set: [exit]

workflow:
  - step: since
    function: return new Date(Date.now() - <variable.hours> * 3600e3).toISOString();

  - step: start
    set:
      more: true

  # A short page is the last one. The loop's output is a list of the pages.
  - step: pages
    loop:
      while: more == true
      max_iterations: 50
      steps:
        - step: number
          function: return <loop.index> + 1;

        - step: page
          api:
            url: "{{var:api}}/repos/{{var:repo}}/issues"
            params:
              state: all
              since: "{{steps.since.output}}"
              per_page: "{{var:page_size}}"
              page: "{{steps.number.output}}"
            headers:
              Authorization: Bearer {{secret:GITHUB_TOKEN}}
          retry:
            max_attempts: 4

        - step: trimmed
          function: |
            const items = <page.data>.map(({number, title, state}) => ({number, title, state}));
            return {items, more: items.length === <variable.page_size>};
          extract:
            - variable: more
              json_path: $.more

  # Code does the counting, so the figures cannot be made up.
  - step: totals
    function: |
      // An item that moves to the next page between two requests comes twice.
      const items = [...new Map(<pages.result>.flatMap(p => p.items).map(i => [i.number, i])).values()];
      return {
        changed: items.length,
        open: items.filter(i => i.state === "open").length,
        lines: items.map(i => `#${i.number} (${i.state}) ${i.title}`).join("\n"),
      };

  - step: summary
    condition: totals.changed > 0
    agent: editor
    input: |
      Sum up these changes to {{var:repo}} in at most five lines, the most urgent first. Cite their numbers.

      {{steps.totals.output.lines}}

  - step: report
    run_when: none_failed
    response:
      body: |-
        {{var:repo}}: {{steps.totals.output.changed}} changed, {{steps.totals.output.open}} of them open
        {{steps.summary.output}}
    on_success:
      - notify: slack
        message: "{{steps.report.output}}"

error_handling:
  on_error:
    - notify: slack
      message: "The nightly report failed at {{var:failed_step}}: {{var:error}}"
