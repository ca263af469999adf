package script

import (
	"bytes"
	"io"
	"path/filepath"
	"strconv"
)

// relabeler passes stderr on with the author's names and line numbers in place of those of the
// temporary files. That covers what no boot script could: syntax errors, and the output of tsx.
type relabeler struct {
	to    io.Writer
	files []relabeled
	held  []byte // the start of a line
}

// relabeled is a temporary file whose first skip lines are the preamble.
type relabeled struct {
	path, label, preamble string
	skip                  int
}

// longestHeld bounds how much of an unfinished line is kept back.
const longestHeld = 4096

func (r *relabeler) Write(p []byte) (int, error) {
	if len(r.files) == 0 {
		return r.to.Write(p)
	}
	r.held = append(r.held, p...)
	end := bytes.LastIndexAny(r.held, "\r\n") + 1
	if len(r.held)-end > longestHeld {
		end = len(r.held)
	}
	return len(p), r.pass(end)
}

func (r *relabeler) flush() error { return r.pass(len(r.held)) }

func (r *relabeler) pass(end int) error {
	if end == 0 {
		return nil
	}
	text := r.held[:end]
	for _, file := range r.files {
		text = file.relabel(text)
	}
	_, err := r.to.Write(text)
	r.held = r.held[:copy(r.held, r.held[end:])]
	return err
}

func (f relabeled) relabel(text []byte) []byte {
	dir, base := filepath.Split(f.path)
	var out []byte
	for {
		before, after, found := bytes.Cut(text, []byte(base))
		if !found && out == nil {
			return text
		} else if !found {
			return append(out, text...)
		}
		if shortened := bytes.LastIndex(before, []byte("...")); shortened >= 0 && len(before) > shortened+3 &&
			bytes.HasSuffix([]byte(dir), before[shortened+3:]) { // as Lua writes a long path
			before = before[:shortened]
		} else if rest, ok := bytes.CutSuffix(before, []byte(dir)); ok {
			before = bytes.TrimSuffix(rest, []byte("file://"))
		} else {
			out, text = append(append(out, before...), base...), after
			continue
		}
		label := f.label
		if rest, ok := bytes.CutPrefix(after, []byte(":")); ok {
			tail := bytes.TrimLeft(rest, "0123456789")
			if line, err := strconv.Atoi(string(rest[:len(rest)-len(tail)])); err == nil && line <= f.skip {
				label = f.preamble
			} else if err == nil {
				label, after = label+":"+strconv.Itoa(line-f.skip), tail
			}
		}
		out, text = append(append(out, before...), label...), after
	}
}
