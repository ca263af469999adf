# Run it:    braidrun run flow.yaml --var topic=tides
# Check it:  braidrun validate flow.yaml
# Test it:   braidrun test flow.yaml

name: starter

# Start values. Each can be replaced with --var NAME=VALUE.
variables:
  topic: workflows

# Only the step at the end of this file calls a model. "braidrun presets" lists the presets.
agents:
  writer:
    preset: writer

workflow:
  # These two need nothing from each other, so they run at the same time.
  - step: questions
    function: |
      const topic = <variable.topic>;
      return [`What do we know about ${topic}?`, `What is still open?`].join("\n");

  - step: title
    function: return "Notes on " + <variable.topic>;

  # Reading a step's output waits for that step. A response is the run's result.
  - step: notes
    response:
      body: |-
        {{steps.title.output}}
        {{steps.questions.output}}

  # To run a script, take the # off these lines. A value reaches it as data, never as code.
  # - step: count
  #   code:
  #     language: bash
  #     script: echo "{{steps.questions.output}}" | wc -w

  # To ask a model, take the # off these, and add {{steps.answers.output}} to the response.
  # Then set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, or try it offline with --mock.
  # - step: answers
  #   agent: writer
  #   input: "Answer briefly: {{steps.questions.output}}"
