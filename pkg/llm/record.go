package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/internal/textfile"
)

// The keys of a recorded call.
const (
	digestKey = "prompt_digest"
	replyKey  = "reply"
)

// Recorder gathers a run's replies for --record, under the full path of each step. A batch's rows wait
// in a temporary file, the spool, from when they end.
type Recorder struct {
	file string
	mask func(string) string
	// earlier and earlierRows have what the file held before a resume.
	earlier     map[int]map[string]*yaml.Node
	earlierRows *rowFile

	mu      sync.Mutex
	open    map[int]map[string]*yaml.Node // by row, then by key
	spool   *os.File
	spooled []span
	size    int64 // of the spool
	err     error // the first of the spool
}

// NewRecorder fails at once if file could not be written, before anything is paid for. mask hides
// secrets. A resumed run keeps what the file holds for the steps that it does not run again.
func NewRecorder(file string, resumed bool, mask func(string) string) (*Recorder, error) {
	r := &Recorder{file: file, mask: mask, earlier: map[int]map[string]*yaml.Node{}, open: map[int]map[string]*yaml.Node{}}
	info, err := os.Stat(file)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("--record: %s is not a regular file", file)
	}
	if err == nil && resumed {
		old, err := LoadReplies(file)
		if err != nil {
			return nil, fmt.Errorf("--record: %w", err)
		}
		r.earlierRows = old.rows
		for key, entry := range old.entries {
			entriesOf(r.earlier, key)[key] = entry
		}
	}
	if err := textfile.CheckWritable(file); err != nil {
		return nil, fmt.Errorf("--record: %w", err)
	}
	return r, nil
}

// entriesOf returns the entries of the row that a key lies in.
func entriesOf(rows map[int]map[string]*yaml.Node, key string) map[string]*yaml.Node {
	row := rowOf(key)
	if rows[row] == nil {
		rows[row] = map[string]*yaml.Node{}
	}
	return rows[row]
}

// Add notes the next reply under a key of the replies file. asked is what Cue.Asked gives for the call.
func (r *Recorder) Add(key, asked string, reply Message) {
	n := r.text(reply.Text)
	if len(reply.Calls) > 0 {
		n = &yaml.Node{Kind: yaml.SequenceNode, Tag: toolsTag}
		for _, call := range reply.Calls {
			n.Content = append(n.Content, &yaml.Node{Kind: yaml.MappingNode,
				Content: []*yaml.Node{plain("name"), r.text(call.Name), plain("arguments"), r.text(call.Arguments)}})
		}
	}
	call := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{plain(digestKey), plain(asked), plain(replyKey), n}}
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := entriesOf(r.open, key)
	if entries[key] == nil {
		entries[key] = &yaml.Node{Kind: yaml.SequenceNode, Tag: recordedTag}
	}
	entries[key].Content = append(entries[key].Content, call)
}

func (r *Recorder) text(text string) *yaml.Node {
	return plain(strings.ToValidUTF8(r.mask(text), "\uFFFD"))
}

func plain(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	// The encoder's block style does not bring every control character back, nor an ending that more entries follow.
	if strings.HasSuffix(text, "\n") || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// EndRow moves the replies of the row at path out of memory. If it cannot, Save writes them from there.
func (r *Recorder) EndRow(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if row := rowOf(path); r.open[row] != nil && r.err == nil {
		r.err = r.spoolRow(row)
	}
}

func (r *Recorder) spoolRow(row int) error {
	text, err := r.encode(row)
	if err != nil {
		return err
	}
	if r.spool == nil {
		if r.spool, err = os.CreateTemp("", "braidrun-replies-"); err != nil {
			return err
		}
		_ = os.Remove(r.spool.Name()) // where an open file can be removed, a killed run leaves none behind
	}
	if _, err := r.spool.Write(text); err != nil {
		return err
	}
	r.spooled = append(r.spooled, span{offset: r.size, size: int32(len(text)), row: int32(row)})
	r.size += int64(len(text))
	delete(r.open, row)
	return nil
}

// encode returns a row's entries as YAML, the new ones in place of the earlier.
func (r *Recorder) encode(row int) ([]byte, error) {
	all, err := r.earlierRows.read(row)
	if err != nil {
		return nil, err
	}
	maps.Copy(all.entries, r.earlier[row])
	maps.Copy(all.entries, r.open[row])
	top := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range slices.SortedFunc(maps.Keys(all.entries), comparePaths) {
		top.Content = append(top.Content, plain(key), all.entries[key])
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = cmp.Or(encoder.Encode(top), encoder.Close())
	return text.Bytes(), err
}

// Save replaces the file in one move. A run that got no reply leaves an existing file alone.
func (r *Recorder) Save() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.spool != nil {
		defer func() { _, _ = r.spool.Close(), os.Remove(r.spool.Name()) }()
	}
	if _, err := os.Stat(r.file); err == nil && len(r.open)+len(r.spooled) == 0 {
		return nil
	}
	if err := textfile.Fill(r.file, r.write); err != nil {
		return fmt.Errorf("--record: %w", err)
	}
	return nil
}

// write gives the rows in order, so that the file is the same at every -j.
func (r *Recorder) write(w io.Writer) error {
	rows := r.spooled
	for _, row := range slices.Concat(slices.Collect(maps.Keys(r.open)), slices.Collect(maps.Keys(r.earlier))) {
		rows = append(rows, span{row: int32(row)})
	}
	if r.earlierRows != nil {
		for _, at := range r.earlierRows.spans {
			rows = append(rows, span{row: at.row})
		}
	}
	if len(rows) == 0 {
		rows = []span{{row: noRow}} // an empty mapping
	}
	slices.SortStableFunc(rows, byRow)
	out := bufio.NewWriter(w)
	for _, at := range slices.CompactFunc(rows, func(a, b span) bool { return a.row == b.row }) {
		text := make([]byte, at.size)
		var err error
		if at.size > 0 {
			_, err = r.spool.ReadAt(text, at.offset)
		} else {
			text, err = r.encode(int(at.row))
		}
		if err != nil {
			return err
		}
		_, _ = out.Write(text) // Flush reports it
	}
	return out.Flush()
}

// comparePaths puts item 2 before item 10.
func comparePaths(a, b string) int {
	aNames, aIndexes := splitPath(a)
	bNames, bIndexes := splitPath(b)
	return cmp.Or(slices.Compare(aNames, bNames), slices.Compare(aIndexes, bIndexes), strings.Compare(a, b))
}
