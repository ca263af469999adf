package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/internal/textfile"
)

// largeFile is the size in bytes past which a replies file is read a row at a time.
const largeFile = 256 << 10

// span is where some of a row's entries lie in a file.
type span struct {
	offset    int64
	size      int32
	row, line int32 // line counts those before it
}

func byRow(a, b span) int { return cmp.Compare(a.row, b.row) }

// rowFile has the entries of a batch's rows on disk, so that memory holds only the rows that are running.
type rowFile struct {
	file    string
	spans   []span       // by row
	samples []*yaml.Node // a key for each step
	digest  []byte
}

// loadByRow checks every row of a file, and keeps only the entries that belong to none.
func loadByRow(file string) (*Replies, error) {
	rows := &rowFile{file: file}
	samples, indexes := map[string]bool{}, regexp.MustCompile(`\[\d+\]`)
	digest, recording := sha256.New(), false
	var rest strings.Builder
	restLines := 0
	err := splitRows(file, func(at span, text []byte) error {
		if at.row == noRow {
			rest.WriteString(strings.Repeat("\n", int(at.line)-restLines)) // so that faults have their lines
			rest.Write(text)
			restLines = int(at.line) + bytes.Count(text, []byte("\n"))
			if rest.Len() > textfile.MaxSize {
				return fmt.Errorf("cannot read %s: apart from a batch's rows, it is %w", file, textfile.ErrTooLarge)
			}
			return nil
		}
		s, err := rows.parse(at, text)
		for _, key := range s.keys {
			if step := indexes.ReplaceAllString(key.Value, ""); !samples[step] {
				samples[step], rows.samples = true, append(rows.samples, key)
			}
		}
		recording = recording || s.recorded()
		rows.spans = append(rows.spans, at)
		digest.Write(text)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(rows.spans) == 0 {
		return nil, fmt.Errorf("cannot read %s: %w", file, textfile.ErrTooLarge) // LoadReplies reads a smaller one whole
	}
	slices.SortStableFunc(rows.spans, byRow)
	rows.digest = digest.Sum(nil)
	top, err := parseReplies(file, rest.String())
	if err != nil {
		return nil, err
	}
	r, err := NewReplies(file, top)
	r.rows, r.recording = rows, r.recording || recording
	return r, err
}

// splitRows hands over each stretch of entries that have the same row. An entry starts at a line's first column.
func splitRows(file string, visit func(at span, text []byte) error) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	at, lines := span{row: noRow}, int32(0)
	var text []byte
	for in := bufio.NewReader(f); ; lines++ {
		line, err := in.ReadSlice('\n')
		row := at.row
		if len(line) > 0 && !strings.ContainsRune(" \t\r\n#-:", rune(line[0])) {
			row = int32(rowOf(string(bytes.TrimLeft(line[:min(len(line), 20)], `?"' `))))
		}
		if row != at.row || len(line) == 0 {
			at.size = int32(len(text))
			if err := visit(at, text); err != nil {
				return err
			}
			at, text = span{offset: at.offset + int64(at.size), row: row, line: lines}, text[:0]
		}
		text = append(text, line...)
		for errors.Is(err, bufio.ErrBufferFull) && len(text) <= textfile.MaxSize {
			line, err = in.ReadSlice('\n')
			text = append(text, line...)
		}
		switch {
		case len(text) > textfile.MaxSize:
			return fmt.Errorf("cannot read %s: what starts on line %d is %w", file, at.line+1, textfile.ErrTooLarge)
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(text) == 0:
			return nil
		}
	}
}

func (f *rowFile) parse(at span, text []byte) (script, error) {
	top, err := parseReplies(fmt.Sprintf("%s, counting from line %d,", f.file, at.line+1), string(text))
	if err != nil || top == nil {
		return script{}, err
	}
	moveDown(top, int(at.line))
	return readScript(f.file, top)
}

func moveDown(n *yaml.Node, lines int) {
	n.Line += lines
	for _, child := range n.Content {
		moveDown(child, lines)
	}
}

// read returns a row's entries. A nil file has none.
func (f *rowFile) read(row int) (script, error) {
	all := script{entries: map[string]*yaml.Node{}}
	if f == nil {
		return all, nil
	}
	file, err := os.Open(f.file)
	if err != nil {
		return all, err
	}
	defer file.Close()
	i, _ := slices.BinarySearchFunc(f.spans, span{row: int32(row)}, byRow)
	for ; i < len(f.spans) && int(f.spans[i].row) == row; i++ {
		text := make([]byte, f.spans[i].size)
		if _, err := file.ReadAt(text, f.spans[i].offset); err != nil {
			return all, fmt.Errorf("cannot read %s again: %w", f.file, err)
		}
		part, err := f.parse(f.spans[i], text)
		if err != nil {
			return all, err
		}
		maps.Copy(all.entries, part.entries)
	}
	return all, nil
}
