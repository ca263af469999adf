// Package parser turns workflow YAML, or its DTO JSON, into the model, with positions and every
// fault that one file can show. It also loads the files that a workflow names.
package parser

import (
	"path/filepath"
	"reflect"
	"strings"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// Parse reads one text and no other file: scripts, schemas and children that it names stay empty.
// The workflow is nil if the text has no usable shape; otherwise it may still hold faults.
func Parse(src *diag.Source) (*workflow.Workflow, diag.List) {
	var faults diag.List
	w, _ := parse(src, diag.Reporter{Source: src, List: &faults})
	return w, faults
}

func parse(src *diag.Source, r diag.Reporter) (w *workflow.Workflow, linked []any) {
	root, dto := Tree(src, r)
	if root == nil {
		return nil, nil
	}
	return decode(root, dto, r.In(src))
}

// Decode is Parse for the nodes that Tree gave for the reporter's text.
func Decode(root *yaml.Node, dto bool, r diag.Reporter) *workflow.Workflow {
	w, _ := decode(root, dto, r)
	return w
}

func decode(root *yaml.Node, dto bool, r diag.Reporter) (w *workflow.Workflow, linked []any) {
	d := &decoder{r: r, dto: dto}
	if !d.checkTop(root) {
		return nil, nil
	}
	w = &workflow.Workflow{Source: r.Source}
	d.decode(reflect.ValueOf(w).Elem(), workflow.Root(), &workflow.Key{}, root)
	if w.Name == "" {
		w.Name = stem(r.Source.Name)
	}
	return w, d.linked
}

func (d *decoder) checkTop(root *yaml.Node) bool {
	if root.Kind != yaml.MappingNode {
		d.wrongType(root, root, "a mapping at the top of the file").Fix(`put the list of steps under the key "workflow"`)
	}
	return root.Kind == yaml.MappingNode
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
