package parser

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
	"gopkg.in/yaml.v3"

	"braidrun/pkg/workflow/diag"
)

// jsonTree reads JSON into the nodes that YAML would give. yaml.v3 itself refuses some valid JSON,
// such as "\/" and surrogate pairs.
func jsonTree(src *diag.Source, r diag.Reporter) *yaml.Node {
	var raw json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(src.Text), &raw)); ok {
		if at := point(src.At(max(0, int(syntax.Offset)-1))); isTooDeep(syntax) {
			reportTooDeep(r, at)
		} else {
			r.Errorf(at, diag.Syntax, "invalid JSON: %v", syntax)
		}
		return nil
	}
	reader := jsonReader{text: src.Text, line: 1, col: 1}
	return reader.node(gjson.Parse(src.Text), 0)
}

// jsonReader counts lines and columns as it goes, so that one very long line costs no more than many.
type jsonReader struct {
	text              string
	offset, line, col int
}

func (j *jsonReader) node(value gjson.Result, depth int) *yaml.Node {
	for _, char := range j.text[j.offset:value.Index] {
		j.col++
		if char == '\n' {
			j.line, j.col = j.line+1, 1
		}
	}
	j.offset = value.Index
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw, Line: j.line, Column: j.col}
	switch value.Type {
	case gjson.String:
		n.Tag, n.Style, n.Value = "!!str", yaml.DoubleQuotedStyle, value.Str
	case gjson.Null:
		n.Tag = "!!null"
	case gjson.True, gjson.False:
		n.Tag = "!!bool"
	case gjson.Number:
		n.Tag = "!!int"
		if strings.ContainsAny(value.Raw, ".eE") {
			n.Tag = "!!float"
		}
	default:
		n.Kind, n.Tag, n.Value = yaml.SequenceNode, "!!seq", ""
		if value.IsObject() {
			n.Kind, n.Tag = yaml.MappingNode, "!!map"
		}
		value.ForEach(func(key, item gjson.Result) bool {
			if depth > maxDepth {
				return false // withinLimits refuses the tree
			}
			if n.Kind == yaml.MappingNode {
				n.Content = append(n.Content, j.node(key, depth+1))
			}
			n.Content = append(n.Content, j.node(item, depth+1))
			return true
		})
	}
	return n
}
