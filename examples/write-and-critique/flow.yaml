# Writes a text, and revises it until a critic passes it. Fails if four drafts are not enough.
#
#   braidrun run flow.yaml --var brief="Announce the new export to our customers"

name: write-and-critique

variables:
  brief:
  audience: busy readers who do not know the product
  passed: false
  text: ""
  feedback: ""

agents:
  writer:
    preset: writer
    overrides:
      tool_set: [exit]

workflow:
  # Variables carry from one round to the next, and out of the loop.
  - step: revise
    loop:
      while: passed == false
      max_iterations: 4
      steps:
        - step: draft
          agent: writer
          input: |
            Write for {{var:audience}}. Reply with the text alone.

            Brief: {{var:brief}}

            Your last draft, if any: {{var:text}}

            What the critic said of it: {{var:feedback}}

        - step: keep
          set:
            text: "{{steps.draft.output}}"

        - step: critique
          sub_workflow:
            path: critique.yaml
            inputs:
              text: "{{steps.draft.output}}"
              brief: "{{var:brief}}"
              pass_mark: 8
            outputs:
              passed: passed
              feedback: feedback

  - step: result
    response:
      body: "{{var:text}}"
