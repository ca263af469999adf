workflow:
  - {step: send, manual_approval: {enabled: true}, code: {language: bash, script: 'echo send >> ran'}}
