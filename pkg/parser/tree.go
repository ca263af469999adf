package parser

import (
	"errors"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow/diag"
)

// Tree returns the nodes of a YAML or DTO JSON text: the document's content, whose aliases are safe
// to follow. It returns nil, having reported why, if there is none.
func Tree(src *diag.Source, r diag.Reporter) (root *yaml.Node, dto bool) {
	r = r.In(src)
	dto = isJSON(src)
	switch {
	case !isText(src, r), !fewEnoughValues(src, r):
	case dto:
		root = jsonTree(src, r)
	default:
		root = yamlTree(src, r)
	}
	if root == nil || !withinLimits(root, r) {
		return nil, dto
	}
	return root, dto
}

// isJSON goes by the name, then by the text. YAML may open with a brace too, so in a YAML file only valid JSON counts.
func isJSON(src *diag.Source) bool {
	inside, braced := strings.CutPrefix(strings.TrimSpace(src.Text), "{")
	switch strings.ToLower(filepath.Ext(src.Name)) {
	case ".json":
		return true
	case ".yaml", ".yml":
		return braced && jsontext.Valid(src.Text)
	}
	return braced && strings.HasPrefix(strings.TrimSpace(inside), `"`)
}

func isText(src *diag.Source, r diag.Reporter) bool {
	at := strings.IndexByte(src.Text, 0)
	if at < 0 && utf8.ValidString(src.Text) {
		return true
	}
	for i := 0; at < 0; {
		char, size := utf8.DecodeRuneInString(src.Text[i:])
		if char == utf8.RuneError && size == 1 {
			at = i
		}
		i += size
	}
	r.Errorf(point(src.At(at)), diag.Syntax, "the file is not UTF-8 text").Fix("save it as UTF-8, or as UTF-16 with a byte order mark")
	return false
}

func point(pos diag.Pos) diag.Pos {
	pos.Len = 1
	return pos
}

// documents returns the content of each document of text that has any, up to the second.
func documents(text string) ([]*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(asVersion11(text)))
	var found []*yaml.Node
	for len(found) < 2 {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if content := doc.Content[0]; !isNull(content) || content.Value != "" {
			found = append(found, content)
		}
	}
	return found, nil
}

// asVersion11 changes a %YAML 1.2 directive, which yaml.v3 refuses. Scalars stay as typed in either version.
func asVersion11(text string) string {
	at := 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "%YAML 1.2") {
			return text[:at] + "%YAML 1.1" + text[at+len("%YAML 1.2"):]
		}
		if line := strings.TrimSpace(line); line != "" && line[0] != '#' && line[0] != '%' {
			break
		}
		at += len(line)
	}
	return text
}

func yamlTree(src *diag.Source, r diag.Reporter) *yaml.Node {
	docs, err := documents(src.Text)
	switch {
	case err != nil:
		reportSyntax(src, r, err)
	case len(docs) == 0:
		r.Errorf(diag.Pos{Line: 1, Col: 1}, diag.Syntax, "the file is empty").Fix("braidrun init writes a starter workflow")
	case len(docs) > 1:
		line := int32(docs[1].Line)
		for line > 1 && !strings.HasPrefix(src.Line(line), "---") {
			line--
		}
		r.Errorf(diag.Pos{Line: line, Col: 1}, diag.Syntax, "a second YAML document starts here").Fix("a file holds one workflow; move this one to a file of its own")
	default:
		return docs[0]
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// follow returns what an alias stands for, or n itself.
func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// position returns where a node is written. A block mapping stands at its first key.
func position(n *yaml.Node) diag.Pos {
	pos := diag.Pos{Line: int32(n.Line), Col: int32(n.Column)}
	switch {
	case n.Kind != yaml.ScalarNode || n.Anchor != "" || len(n.Value) > 200:
	case n.Style == 0:
		pos.Len = int32(max(1, utf8.RuneCountInString(n.Value)))
	case n.Style == yaml.SingleQuotedStyle || n.Style == yaml.DoubleQuotedStyle:
		pos.Len = int32(utf8.RuneCountInString(n.Value)) + 2
	}
	return pos
}
