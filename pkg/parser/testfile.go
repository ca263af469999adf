package parser

import (
	"reflect"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/testfile"
)

// ParseTest reads a test file. It is nil if the text has no usable shape; otherwise it may still hold faults.
func ParseTest(src *diag.Source) (*testfile.File, diag.List) {
	var faults diag.List
	d := &decoder{r: diag.Reporter{Source: src, List: &faults}}
	root, _ := Tree(src, d.r)
	if root == nil {
		return nil, faults
	}
	if root.Kind != yaml.MappingNode {
		d.wrongType(root, root, "a mapping at the top of the file").Fix(`put the list of cases under the key "cases"`)
		return nil, faults
	}
	file := &testfile.File{}
	d.decode(reflect.ValueOf(file).Elem(), testfile.Root(), &workflow.Key{}, root)
	for _, fault := range faults {
		if fault.Code == diag.CutValue { // a case would pass on what is left of its expectation
			fault.Severity = diag.Error
		}
	}
	return file, faults
}

// IsTest reports whether a file is meant as a test file, even if it is broken. The name alone does not
// tell: a workflow may be called smoke.test.yaml, and other tools have docker-compose.test.yml.
func IsTest(path, text string) bool {
	beside := testfile.WorkflowOf(path)
	hasKey := func(name string) bool {
		// The plain search comes first, as the pattern is slow on a large workflow.
		return strings.Contains(text, name) && regexp.MustCompile(`(?m)(^|[{,]\s*)"?`+name+`"?:`).MatchString(text)
	}
	if beside == "" && !hasKey("cases") {
		return false
	}
	if docs, _ := documents(text); len(docs) > 0 && docs[0].Kind == yaml.MappingNode {
		return isTestMapping(docs[0], beside)
	}
	return beside != "" && (hasKey("cases") || holdsWorkflow(beside))
}

func isTestMapping(top *yaml.Node, beside string) bool {
	var names, cases bool
	for i := 0; i+1 < len(top.Content); i += 2 {
		switch key := top.Content[i].Value; {
		case key == "workflow" && follow(top.Content[i+1]).Kind == yaml.SequenceNode:
			return false
		case key == "workflow":
			names = follow(top.Content[i+1]).Kind == yaml.ScalarNode
		case key == "cases":
			cases = true
		}
	}
	if beside == "" {
		return cases
	}
	return cases || names || holdsWorkflow(beside)
}

func holdsWorkflow(path string) bool {
	text, err := textfile.Read(path)
	return err == nil && IsWorkflow(text)
}
