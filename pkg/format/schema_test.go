package format_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/rogpeppe/go-internal/txtar"
	"gopkg.in/yaml.v3"

	"braidrun/pkg/format"
	"braidrun/pkg/parser"
	"braidrun/pkg/workflow/schema"
)

func schemaText(t *testing.T) string {
	t.Helper()
	text, err := schema.JSON()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// checker returns a function that checks YAML against the schema.
func checker(t *testing.T) func(text string) error {
	t.Helper()
	var parsed jsonschema.Schema
	if err := json.Unmarshal([]byte(schemaText(t)), &parsed); err != nil {
		t.Fatal(err)
	}
	resolved, err := parsed.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		// As an editor reads it: keys and dates are strings.
		var doc yaml.Node
		if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
			return err
		}
		var retag func(n *yaml.Node)
		retag = func(n *yaml.Node) {
			for i, child := range n.Content {
				retag(child)
				if child.Tag == "!!timestamp" || n.Kind == yaml.MappingNode && i%2 == 0 && child.Tag != "!!merge" {
					child.Tag = "!!str"
				}
			}
		}
		retag(&doc)
		var value any
		if err := doc.Decode(&value); err != nil {
			return err
		}
		return resolved.Validate(value)
	}
}

// ownWorkflows returns the YAML of the examples, the test scripts and the docs that the key table accepts.
func ownWorkflows(t *testing.T) map[string]string {
	t.Helper()
	found := map[string]string{}
	add := func(name, text string) {
		if _, faults := parser.Parse(asYAML(text)); !faults.Fatal() && !strings.HasPrefix(text, "{") && !strings.Contains(text, "x-layout") {
			found[name] = text
		}
	}
	err := fs.WalkDir(os.DirFS("../.."), ".", func(path string, entry fs.DirEntry, err error) error {
		ext := filepath.Ext(path)
		if err != nil || entry.IsDir() || ext != ".yaml" && ext != ".txtar" && ext != ".md" {
			return err
		}
		data, err := os.ReadFile(filepath.Join("../..", path))
		add(path, string(data))
		for _, file := range txtar.Parse(data).Files {
			add(path+"/"+file.Name, string(file.Data))
		}
		for _, block := range strings.Split(string(data), "```yaml\n")[1:] {
			text, _, _ := strings.Cut(block, "```")
			add(path+" "+text, text)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestOwnWorkflowsPassTheSchemaAndLoseNothing(t *testing.T) {
	check, files := checker(t), ownWorkflows(t)
	for seed := range uint64(10) {
		text, _ := randomWorkflow(seed)
		files[text] = text
	}
	for name, text := range files {
		if err := check(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		checkRoundTrips(t, text, must(t, text)(format.Format(asYAML(text))))
	}
}

func TestCorpusPassesTheSchema(t *testing.T) {
	check := checker(t)
	for name, text := range corpus(t) {
		if err := check(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSchemaRefusesWhatValidateRefuses(t *testing.T) {
	check := checker(t)
	for _, text := range []string{
		"name: n", "workflow: []", "workflow: [{wait: 1}]", "workflow: [{step: a, wait: 1, dependsOn: [b]}]",
		"workflow: [{step: a, wait: 1, depends_on: b}]", "workflow: [{step: a, wait: 1, on_success: [b]}]",
		"workflow: [{step: a, code: {language: go, script: x}}]", "workflow: [{step: a, wait: 1, retry: {max_attempts: 0}}]",
		"workflow: [{step: a, wait: 1, priority: high}]", "workflow: [{step: a, wait: 1, idempotent: maybe}]",
	} {
		if check(text) == nil {
			t.Errorf("the schema accepts %s", text)
		}
	}
}
