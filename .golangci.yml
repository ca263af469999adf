version: "2"
run:
  timeout: 8m
linters:
  default: standard
  enable:
    - misspell
    - unconvert
  exclusions:
    presets:
      - std-error-handling
