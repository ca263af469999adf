package llm

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"

	"braidrun/pkg/internal/textfile"

	"gopkg.in/yaml.v3"
)

// Recorder gathers a run's replies for --record, under the full path of each step.
type Recorder struct {
	file string
	mask func(string) string

	mu      sync.Mutex
	earlier map[string]*yaml.Node
	replies map[string][]*yaml.Node
}

// NewRecorder fails at once if file could not be written, before anything is paid for. mask hides
// secrets. A resumed run keeps what the file holds for the steps that it does not run again.
func NewRecorder(file string, resumed bool, mask func(string) string) (*Recorder, error) {
	r := &Recorder{file: file, mask: mask, earlier: map[string]*yaml.Node{}, replies: map[string][]*yaml.Node{}}
	info, err := os.Stat(file)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("--record: %s is not a regular file", file)
	}
	if err == nil && resumed {
		old, err := LoadReplies(file)
		if err != nil {
			return nil, fmt.Errorf("--record: %w", err)
		}
		r.earlier = old.entries
	}
	if err := textfile.CheckWritable(file); err != nil {
		return nil, fmt.Errorf("--record: %w", err)
	}
	return r, nil
}

// Add notes the next reply under a key of the replies file.
func (r *Recorder) Add(key string, reply Message) {
	n := r.text(reply.Text)
	if len(reply.Calls) > 0 {
		n = &yaml.Node{Kind: yaml.SequenceNode, Tag: toolsTag}
		for _, call := range reply.Calls {
			n.Content = append(n.Content, &yaml.Node{Kind: yaml.MappingNode,
				Content: []*yaml.Node{plain("name"), r.text(call.Name), plain("arguments"), r.text(call.Arguments)}})
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replies[key] = append(r.replies[key], n)
}

func (r *Recorder) text(text string) *yaml.Node {
	return plain(strings.ToValidUTF8(r.mask(text), "\uFFFD"))
}

func plain(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	// The encoder's block style does not bring every control character back.
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// Save replaces the file in one move. A run that got no reply leaves an existing file alone.
func (r *Recorder) Save() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := os.Stat(r.file); err == nil && len(r.replies) == 0 {
		return nil
	}
	entries := maps.Clone(r.earlier)
	for key, replies := range r.replies {
		entries[key] = replies[0]
		if len(replies) > 1 {
			entries[key] = &yaml.Node{Kind: yaml.SequenceNode, Content: replies}
		}
	}
	top := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.SortedFunc(maps.Keys(entries), comparePaths) {
		top.Content = append(top.Content, plain(key), entries[key])
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(top), encoder.Close())
	if err == nil {
		err = textfile.Write(r.file, text.String())
	}
	if err != nil {
		return fmt.Errorf("--record: %w", err)
	}
	return nil
}

// comparePaths puts item 2 before item 10.
func comparePaths(a, b string) int {
	aNames, aIndexes := splitPath(a)
	bNames, bIndexes := splitPath(b)
	return cmp.Or(slices.Compare(aNames, bNames), slices.Compare(aIndexes, bIndexes), strings.Compare(a, b))
}
