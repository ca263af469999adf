version: 2
project_name: braidrun

before:
  hooks:
    - sh -c 'mkdir -p .completions && for shell in bash zsh fish powershell; do go run ./cmd/braidrun completion $shell > .completions/braidrun.$shell || exit 1; done'

builds:
  - main: ./cmd/braidrun
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - examples
      - src: .completions/*
        dst: completions
        strip_parent: true

checksum:
  name_template: checksums.txt

changelog:
  disable: true
