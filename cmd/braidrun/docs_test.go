package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"braidrun/pkg/llm/llmtest"
)

// TestDocsExamples validates each YAML block of the manual that starts with "# flow.yaml", and runs
// it with --mock unless that line goes on with "(not run)".
func TestDocsExamples(t *testing.T) {
	pages, _ := filepath.Glob(repository + "/docs/*.md")
	top, _ := filepath.Glob(repository + "/*.md")
	block := regexp.MustCompile("(?ms)^```yaml\n(# flow.yaml.*?)^```")
	sources := regexp.MustCompile(`\{path: ([\w/]+\.md)`) // of a knowledge base
	for _, page := range append(pages, top...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for i, match := range block.FindAllStringSubmatch(string(text), -1) {
			t.Run(fmt.Sprint(filepath.Base(page), "/", i+1), func(t *testing.T) {
				t.Parallel()
				dir := folderWith(t, "flow.yaml", match[1])
				for _, source := range sources.FindAllStringSubmatch(match[1], -1) {
					file := filepath.Join(dir, source[1])
					if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte("A refund takes 30 days."), 0o644)); err != nil {
						t.Fatal(err)
					}
				}
				args := []string{"run", "--strict", "--mock", "flow.yaml"}
				if strings.HasPrefix(match[1], "# flow.yaml (not run)") {
					args = []string{"validate", "--strict", "flow.yaml"}
				}
				if got := finish(t, command(dir, args...)); got.code != 0 {
					t.Errorf("exit %d\n%s%s\n%s", got.code, got.stdout, got.stderr, match[1])
				}
			})
		}
	}
}

// TestDocsTestFile runs the test file that opens its page, on the workflow before it.
func TestDocsTestFile(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(repository + "/docs/testing-workflows.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?ms)^```yaml\n(.*?)^```").FindAllStringSubmatch(string(page), 2)
	dir := folderWith(t, "flow.yaml", blocks[0][1])
	if err := os.WriteFile(filepath.Join(dir, "flow.test.yaml"), []byte(blocks[1][1]), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := finish(t, command(dir, "test")); got.code != 0 || !strings.Contains(got.stdout, "2 passed") {
		t.Errorf("%+v", got)
	}
}

// TestEveryExampleHasTests guards the script examples/valid, which runs only the test files that there are.
func TestEveryExampleHasTests(t *testing.T) {
	flows, _ := filepath.Glob(repository + "/examples/*/*.yaml")
	for _, flow := range flows {
		if tests, _ := filepath.Glob(filepath.Join(filepath.Dir(flow), "*.test.yaml")); len(tests) == 0 {
			t.Errorf("%s has no test file beside it", flow)
		}
	}
}

// TestManualLinks runs the example that checks the links of every page.
func TestManualLinks(t *testing.T) {
	t.Parallel()
	got := finish(t, command(repository, "run", "--no-record", "examples/check-links.yaml"))
	if got.code != 0 || !strings.Contains(got.stdout, "links, none broken") {
		t.Errorf("%+v", got)
	}
}

// TestRecipes runs the shell script of docs/command-line.md and the commands of its CI jobs, on a
// repository with two commits and against a model on loopback.
func TestRecipes(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	page, err := os.ReadFile(repository + "/docs/command-line.md")
	if err != nil {
		t.Fatal(err)
	}
	find := func(pattern string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(page), -1) {
			found = append(found, match[1])
		}
		return found
	}
	model := llmtest.New()
	defer model.Close()
	commands := find(`(?m)^ +- (?:run: )?((?:braidrun|git diff|cat) .*)`)
	for _, script := range []string{find("(?ms)^```sh\n(.*?)^```")[0], strings.Join(commands, "\n") + "\ncat summary"} {
		const commit = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m m\n"
		cmd := command(folderWith(t, "flow.yaml", find("(?ms)^```yaml\n(# flow.yaml.*?)^```")[0]))
		shell := exec.Command("bash", "-eo", "pipefail", "-c", "git init -q\n"+commit+"git add flow.yaml\n"+commit+script)
		shell.Dir = cmd.Dir
		shell.Env = append(cmd.Env, "ANTHROPIC_API_KEY="+llmtest.AnthropicKey, "ANTHROPIC_BASE_URL="+model.URL, "GITHUB_STEP_SUMMARY=summary")
		if got := finish(t, shell); got.code != 0 || !strings.Contains(got.stdout, "echo: List the faults of this change:\ndiff --git") {
			t.Errorf("%s\n%+v", script, got)
		}
	}
}
