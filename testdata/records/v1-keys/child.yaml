variables: {who: world}
module:
  inputs: [{name: who, required: true}]
  outputs: [{name: greeting, source: "{{steps.say.output}}"}]
workflow:
  - {step: say, code: {language: bash, script: 'echo say >> ran; echo hello {{var:who}}'}}
