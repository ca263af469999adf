name: sample
agents: {writer: {}}
variables: {topic: }
workflow:
  - {step: draft, agent: writer, input: "Write about {{var:topic}}"}
  - {step: notes, code: {language: bash, script: 'echo notes >> ran; echo saving >&2; echo the notes > {{var:output_dir}}/notes.txt; echo {{var:output_dir}}/notes.txt'}}
  - {step: login, code: {language: bash, script: 'echo login >> ran; echo "Bearer {{secret:DEPLOY_TOKEN}}"'}}
  - {step: large, function: 'return "0123456789\n".repeat(6000) + "end"'}
  - {step: bytes, code: {language: bash, script: 'echo bytes >> ran; printf "caf\351"'}}
  - {step: never, condition: topic == gulls, set: {a: b}}
  - {step: try, function: 'throw new Error("no")', on_failure: [{next: rescue}]}
  - {step: rescue, set: {rescued: "yes"}}
  - step: each
    loop:
      count: 2
      steps:
        - {step: prepare, code: {language: bash, script: 'echo prepare {{var:current_index}} >> ran'}}
        - step: publish
          depends_on: [prepare]
          condition: current_index == 1
          manual_approval: {enabled: true, approval_message: "Publish {{steps.notes.output}}?"}
          code:
            language: bash
            script: |
              large={{steps.large.output}}
              echo "$(cat {{steps.notes.output}}), {{steps.login.output}}, ${#large}, $(printf %s {{steps.bytes.output}} | od -An -tx1 | tr -d ' \n')" > published
