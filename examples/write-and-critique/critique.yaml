# Scores a text against its brief. Any workflow can call this one, and its contract is checked.

name: critique

module:
  inputs:
    - name: text
      required: true
    - name: brief
      required: true
    - name: pass_mark
      type: number
      min: 0
      max: 10
  outputs:
    - name: passed
      type: boolean
      source: "{{steps.verdict.output.passed}}"
    - name: feedback
      source: "{{steps.verdict.output.feedback}}"

variables:
  text:
  brief:
  pass_mark: 7

agents:
  critic:
    preset: writer
    overrides:
      tool_set: [exit]

workflow:
  - step: scores
    evaluator:
      agent: critic
      input: |
        Brief: {{var:brief}}

        Text: {{var:text}}
      metrics:
        - name: clarity
          description: A newcomer follows it at the first reading
        - name: coverage
          description: "It does all that the brief asks, and invents nothing"

  - step: verdict
    function: |
      const weak = Object.entries(<scores.result>).filter(([, m]) => m.score < <variable.pass_mark>);
      return {passed: weak.length === 0, feedback: weak.map(([name, m]) => `${name}: ${m.reason}`).join("\n")};
