package llm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/limit"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/workflow/diag"
)

// The YAML tags of a scripted reply that is not text.
const (
	errorTag = "!error"
	toolsTag = "!tools"
	jsonTag  = "!json"
	// recordedTag marks the list of replies that --record wrote for a step.
	recordedTag = "!recorded"
)

// script is a mapping of steps to their replies.
type script struct {
	keys    []*yaml.Node // in file order
	entries map[string]*yaml.Node
}

// Replies are the scripted answers of --replies, by step. This file reads them, and replay.go hands them out.
type Replies struct {
	file string
	script
	recording bool     // --record wrote some of them
	rows      *rowFile // the entries of a large batch's rows, which script then lacks; or nil
	test      *testLog // nil but in a test

	mu    sync.Mutex
	plays map[int]*play // by row; noRow outside a batch
	drift *Drift        // the first
}

// LoadReplies reads a replies file.
func LoadReplies(file string) (*Replies, error) {
	info, err := os.Stat(file)
	if err == nil && info.Size() > largeFile {
		r, err := loadByRow(file)
		// A row that cannot be read alone may use an anchor from another.
		if err == nil || info.Size() > textfile.MaxSize {
			return r, err
		}
	}
	text, err := textfile.Read(file)
	if err != nil {
		return nil, err
	}
	top, err := parseReplies(file, text)
	if err != nil {
		return nil, err
	}
	if top == nil {
		return nil, fmt.Errorf("%s is empty; write STEP: REPLY on each line, or use --mock", file)
	}
	return NewReplies(file, top)
}

// NewReplies takes replies from a mapping that stands in a file. With nil, there are none.
func NewReplies(file string, top *yaml.Node) (*Replies, error) {
	s, err := readScript(file, top)
	return &Replies{file: file, script: s, recording: s.recorded(), plays: map[int]*play{}}, err
}

// parseReplies returns nil for a text that holds nothing.
func parseReplies(file, text string) (top *yaml.Node, err error) {
	if _, past := limit.PastValues(text); past {
		return nil, fmt.Errorf("%s has %w", file, limit.ErrValues)
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return top, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s is not valid YAML: %s", file, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		if next.Content[0].Tag == "!!null" {
			continue
		}
		if top != nil {
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here; remove the --- line", file, next.Line)
		}
		top = next.Content[0]
	}
}

func readScript(file string, top *yaml.Node) (script, error) {
	s := script{entries: map[string]*yaml.Node{}}
	if top == nil {
		return s, nil
	}
	// Decoding refuses a repeated key, an alias that holds itself, and aliases that expand without end.
	if err := top.Decode(new(any)); err != nil {
		return s, fmt.Errorf("%s: %s", file, strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " "))
	}
	if top.Kind != yaml.MappingNode {
		return s, fmt.Errorf("%s:%d: expected a mapping of step names to replies", file, top.Line)
	}
	for _, pair := range pairs(top) {
		check := checkReply
		if resolved(pair[1]).Tag == recordedTag {
			check = checkRecorded
		}
		if err := check(pair[1]); err != nil {
			return s, fmt.Errorf("%s:%w", file, err)
		}
		s.keys, s.entries[pair[0].Value] = append(s.keys, pair[0]), pair[1]
	}
	return s, nil
}

func (s script) recorded() bool {
	return slices.ContainsFunc(s.keys, func(key *yaml.Node) bool { return resolved(s.entries[key.Value]).Tag == recordedTag })
}

func checkRecorded(n *yaml.Node) error {
	n = resolved(n)
	if n.Kind != yaml.SequenceNode {
		return fmt.Errorf("%d: %s takes a list of {%s: DIGEST, %s: REPLY}", n.Line, recordedTag, digestKey, replyKey)
	}
	for _, item := range n.Content {
		_, reply := recordedCall(item)
		if reply == nil || isList(reply) {
			return fmt.Errorf("%d: a recorded call has one %s, and perhaps a %s", item.Line, replyKey, digestKey)
		}
		if err := checkReply(reply); err != nil {
			return err
		}
	}
	return nil
}

// recordedCall returns no reply if the call has a key that means nothing.
func recordedCall(n *yaml.Node) (digest string, reply *yaml.Node) {
	for _, pair := range pairs(n) {
		switch pair[0].Value {
		case digestKey:
			digest = resolved(pair[1]).Value
		case replyKey:
			reply = resolved(pair[1])
		default:
			return "", nil
		}
	}
	return digest, reply
}

func checkReply(n *yaml.Node) error {
	n = resolved(n)
	switch {
	case n.Tag == toolsTag:
		if calls := toolCalls(n); len(calls) == 0 || slices.ContainsFunc(calls, func(c ToolCall) bool { return c.Name == "" }) {
			return fmt.Errorf("%d: %s takes a list of {name: TOOL, arguments: {...}}", n.Line, toolsTag)
		}
	case !strings.HasPrefix(n.Tag, "!!") && n.Tag != errorTag && n.Tag != jsonTag:
		return fmt.Errorf("%d: unknown tag %s; use %s, %s or %s, or quote a reply that starts with \"!\"", n.Line, n.Tag, errorTag, toolsTag, jsonTag)
	case isList(n) && len(n.Content) == 0:
		return fmt.Errorf("%d: the list of replies is empty; for the reply [], write %s []", n.Line, jsonTag)
	case isList(n):
		for _, item := range n.Content {
			if err := checkReply(item); err != nil {
				return err
			}
		}
	}
	return nil
}

// Check reports a name in the file that is not among names, which would otherwise be ignored.
// names holds steps, and steps with a suffix that starts with ":". Any may go on with a sub-agent's.
func (r *Replies) Check(names []string) error {
	for _, key := range r.samples() {
		path, _, _ := strings.Cut(key.Value, ":sub_agent.")
		unknown := unknownIn(path, "", names)
		for end := strings.LastIndex(path, ":"); end > 0 && unknown != ""; end = strings.LastIndex(path[:end], ":") {
			unknown = unknownIn(path[:end], path[end:], names)
		}
		if unknown == "" {
			continue
		}
		hint := ""
		if near := diag.Nearest(unknown, names); near != "" {
			hint = fmt.Sprintf("; did you mean %q?", near)
		}
		return fmt.Errorf("%s:%d: %q matches no step that calls a model%s", r.file, key.Line, unknown, hint)
	}
	return nil
}

// unknownIn returns the first part of a path that is not among names. suffix belongs to the last.
func unknownIn(path, suffix string, names []string) string {
	parts, _ := splitPath(path)
	if len(parts) == 0 {
		return cmp.Or(path, " ")
	}
	parts[len(parts)-1] += suffix
	if i := slices.IndexFunc(parts, func(part string) bool { return !slices.Contains(names, part) }); i >= 0 && !slices.Contains(names, path+suffix) {
		return parts[i]
	}
	return ""
}

// samples returns the keys, with one standing for all that differ only in a large batch's row or item.
func (r *Replies) samples() []*yaml.Node {
	if r.rows == nil {
		return r.keys
	}
	return slices.Concat(r.keys, r.rows.samples)
}

// Covers reports whether a step of that name, with that suffix, gets no made-up reply that a run may be lenient with.
func (r *Replies) Covers(step, suffix string) bool {
	return r.recording || r.test != nil || slices.ContainsFunc(r.samples(), func(key *yaml.Node) bool {
		path, ok := strings.CutSuffix(key.Value, suffix)
		names, _ := splitPath(path)
		return ok && (path == step || len(names) > 0 && names[len(names)-1] == step)
	})
}

// Digest returns what is scripted, for telling whether earlier answers still hold.
func (r *Replies) Digest() string {
	var b strings.Builder
	for _, key := range r.keys {
		b.WriteString(key.Value + r.entries[key.Value].Tag + nodeJSON(r.entries[key.Value]))
	}
	if r.rows != nil {
		b.Write(r.rows.digest)
	}
	return b.String()
}

// splitPath returns the names in a path, and its item indexes, outermost first.
func splitPath(path string) (names []string, indexes []int) {
	for path != "" {
		parent := event.Parent(path)
		last := path[len(parent):]
		if index, err := strconv.Atoi(strings.Trim(last, "[]")); err == nil && last[0] == '[' {
			indexes = append(indexes, index)
		} else {
			names = append(names, unescaped(strings.TrimPrefix(last, "/")))
		}
		path = parent
	}
	slices.Reverse(names)
	slices.Reverse(indexes)
	return names, indexes
}

func resolved(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

// pairs returns a mapping's keys and values, and then those that it merges and does not override.
func pairs(n *yaml.Node) (all [][]*yaml.Node) {
	n = resolved(n)
	if n.Kind != yaml.MappingNode {
		return nil
	}
	var sources []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		switch value := resolved(pair[1]); {
		case pair[0].Tag != "!!merge":
			all = append(all, pair)
		case value.Kind == yaml.SequenceNode:
			sources = value.Content
		default:
			sources = pair[1:]
		}
	}
	for _, source := range sources {
		all = append(all, pairs(source)...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(pair []*yaml.Node) bool {
		repeated := seen[pair[0].Value]
		seen[pair[0].Value] = true
		return repeated
	})
}

func isList(n *yaml.Node) bool { return n.Kind == yaml.SequenceNode && n.Tag == "!!seq" }

func depth(n *yaml.Node) int {
	n = resolved(n)
	if !isList(n) {
		return 0
	}
	deepest := 0
	for _, item := range n.Content {
		deepest = max(deepest, depth(item))
	}
	return deepest + 1
}

func scripted(n *yaml.Node) (Message, error) {
	switch {
	case n.Tag == errorTag:
		return Message{}, event.WithCode(event.ModelFailed, errors.New(cmp.Or(n.Value, "a scripted error")))
	case n.Tag == toolsTag:
		return Message{Role: Assistant, Calls: toolCalls(n)}, nil
	case n.Kind == yaml.ScalarNode:
		return Message{Role: Assistant, Text: strings.TrimSpace(n.Value)}, nil
	}
	return Message{Role: Assistant, Text: nodeJSON(n)}, nil
}

// toolCalls returns nil if a call has a key that means nothing.
func toolCalls(n *yaml.Node) (calls []ToolCall) {
	for i, item := range n.Content {
		call := ToolCall{ID: "call_" + strconv.Itoa(i), Arguments: "{}"}
		for _, pair := range pairs(item) {
			if value := resolved(pair[1]); pair[0].Value == "name" {
				call.Name = value.Value
			} else if pair[0].Value == "arguments" {
				call.Arguments = cmp.Or(value.Value, nodeJSON(value))
			} else {
				return nil
			}
		}
		calls = append(calls, call)
	}
	return calls
}

// nodeJSON returns YAML as JSON, with keys in order and numbers as typed.
func nodeJSON(n *yaml.Node) string {
	n = resolved(n)
	parts := make([]string, 0, len(n.Content))
	switch {
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			parts = append(parts, nodeJSON(item))
		}
		return jsontext.Array(parts)
	case n.Kind == yaml.MappingNode:
		for _, pair := range pairs(n) {
			parts = append(parts, jsontext.Quote(pair[0].Value)+":"+nodeJSON(pair[1]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case n.Tag == "!!null":
		return "null"
	case n.Tag == "!!bool":
		return strings.ToLower(n.Value)
	case (n.Tag == "!!int" || n.Tag == "!!float") && jsontext.Valid(n.Value):
		return n.Value
	}
	return jsontext.Quote(n.Value)
}

func unescaped(name string) string {
	if !strings.Contains(name, `\`) {
		return name
	}
	return strings.NewReplacer(`\\`, `\`, `\/`, "/", `\[`, "[").Replace(name)
}
