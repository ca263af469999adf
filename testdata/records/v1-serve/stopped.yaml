triggers: [{name: push, type: webhook, secret: "{{secret:HOOK}}", inputs: [word]}]
recovery: {auto_resume_on_restart: true}
variables: {word: }
agents: {bot: {}}
workflow:
  - {step: note, code: {language: bash, script: 'echo {{var:word}} >> ran'}}
  - {step: draft, depends_on: [note], agent: bot, input: "draft {{var:word}}"}
  - {step: check, idempotent: true, agent: bot, input: "check {{steps.draft.output}}"}
