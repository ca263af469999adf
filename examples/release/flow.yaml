# Releases the Go program in the current folder: tests, a build for each platform, notes from the
# commits, and once you approve them, a GitHub release. It needs go, git and gh.
#
#   braidrun run flow.yaml --var version=v1.2.0

name: release

variables:
  version:
  program: app
  package: .
  systems:
    - linux
    - darwin
    - windows
  processors:
    - amd64
    - arm64

agents:
  editor:
    preset: writer
    overrides:
      tool_set: [exit]

workflow:
  # A checkout of its own keeps uncommitted edits out of the release.
  - step: checkout
    code:
      language: bash
      script: |
        git worktree add --quiet --detach "$WF_VAR_OUTPUT_DIR/source" HEAD
        git rev-parse HEAD

  - step: test
    depends_on: [checkout]
    code:
      language: bash
      script: go -C "$WF_VAR_OUTPUT_DIR/source" test ./...

  - step: matrix
    function: return <variable.systems>.flatMap(os => <variable.processors>.map(arch => ({os, arch})));

  - step: builds
    depends_on: [checkout]
    loop:
      over: "{{steps.matrix.output}}"
      item_variable: target
      max_parallel: 4
      steps:
        - step: build
          code:
            language: bash
            env:
              GOOS: "{{var:target.os}}"
              GOARCH: "{{var:target.arch}}"
              CGO_ENABLED: "0"
            script: |
              file={{var:program}}-$GOOS-$GOARCH$(go env GOEXE)
              go -C "$WF_VAR_OUTPUT_DIR/source" build -trimpath -o "../dist/$file" {{var:package}}
              echo "$file"

  - step: commits
    code:
      language: bash
      script: |
        head={{steps.checkout.output}}
        last=$(git describe --tags --abbrev=0 "$head" 2>/dev/null || true)
        git log --format='- %s' "${last:+$last..}$head"

  # It waits for the tests, so a broken commit costs no model call.
  - step: notes
    depends_on: [test, commits]
    agent: editor
    input: |
      Write release notes for {{var:program}} {{var:version}} from these commits. Keep only what a user would notice.

      {{steps.commits.output}}

  - step: publish
    depends_on: [builds, notes]
    manual_approval:
      enabled: true
      approval_message: |
        Publish {{var:version}} with {{steps.builds.output}} and these notes?

        {{steps.notes.output}}
    code:
      language: bash
      stdin: "{{steps.notes.output}}"
      script: |
        gh release create {{var:version}} --target {{steps.checkout.output}} --notes-file - "$WF_VAR_OUTPUT_DIR"/dist/*

  # Runs after a failure, a rejection or Ctrl-C too.
  - step: clean_up
    depends_on: [publish]
    run_when: always
    code:
      language: bash
      script: |
        if [ -d "$WF_VAR_OUTPUT_DIR/source" ]; then git worktree remove --force "$WF_VAR_OUTPUT_DIR/source"; fi

  - step: result
    response:
      body: "{{steps.publish.output}}"
