package diag

import (
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// Pos is a place in a file. Line and Col count from 1; Col and Len count characters.
type Pos struct {
	Line, Col int32
	Len       int32 // how much to underline; 0 means the rest of the line
}

// Source is a file's text, as UTF-8 with LF line ends.
type Source struct {
	Name string
	Text string

	once     sync.Once
	starts   []int        // the byte offset of each line
	marks    []int        // the characters before each stride of bytes, so that a long line costs no more than a short one
	searched atomic.Int64 // bytes, by Within
}

const (
	stride = 256
	// maxSearched keeps a scalar with thousands of faults quick to check. Past it, they stand at the scalar's start.
	maxSearched = 256 << 20
)

func (s *Source) lines() []int {
	s.once.Do(func() {
		s.starts = append(make([]int, 0, strings.Count(s.Text, "\n")+1), 0)
		for i := range len(s.Text) {
			if s.Text[i] == '\n' {
				s.starts = append(s.starts, i+1)
			}
		}
		s.marks = make([]int, len(s.Text)/stride+1)
		for i := 1; i < len(s.marks); i++ {
			s.marks[i] = s.marks[i-1] + characters(s.Text[(i-1)*stride:i*stride])
		}
	})
	return s.starts
}

// characters counts those that start in text, which may be cut anywhere.
func characters(text string) (count int) {
	for i := range len(text) {
		if utf8.RuneStart(text[i]) {
			count++
		}
	}
	return count
}

func (s *Source) before(offset int) int {
	return s.marks[offset/stride] + characters(s.Text[offset-offset%stride:offset])
}

// Line returns line n without its line end, or "" if there is none.
func (s *Source) Line(n int32) string {
	starts := s.lines()
	if n < 1 || int(n) > len(starts) {
		return ""
	}
	line, _, _ := strings.Cut(s.Text[starts[n-1]:], "\n")
	return line
}

// Offset returns the byte offset of a position.
func (s *Source) Offset(p Pos) int {
	starts := s.lines()
	if p.Line < 1 || int(p.Line) > len(starts) {
		return len(s.Text)
	}
	at, end := starts[p.Line-1], len(s.Text)
	if int(p.Line) < len(starts) {
		end = starts[p.Line] - 1
	}
	count := s.before(at)
	wanted := count + max(int(p.Col)-1, 0)
	if mark := sort.SearchInts(s.marks, wanted+1) - 1; mark*stride > at {
		at, count = mark*stride, s.marks[mark]
	}
	for ; at < end && (count < wanted || !utf8.RuneStart(s.Text[at])); at++ {
		count += characters(s.Text[at : at+1])
	}
	return min(at, end)
}

// At returns the position of a byte offset.
func (s *Source) At(offset int) Pos {
	starts := s.lines()
	line := sort.SearchInts(starts, offset+1)
	return Pos{Line: int32(line), Col: int32(s.before(offset)-s.before(starts[line-1])) + 1}
}

// Within returns the position of value[start:end], where value is the scalar written at pos.
// Quoting and indentation shift offsets, so the piece is looked for by its text. If an escape or a
// folded line hides it, the result is pos itself.
func (s *Source) Within(pos Pos, value string, start, end int) Pos {
	if s.searched.Add(int64(end)) > maxSearched {
		return pos
	}
	piece := value[start:end]
	at := s.Offset(pos)
	// Indentation and escapes can make a scalar's source much longer than its value.
	text := s.Text[:min(len(s.Text), at+64*end+1024)]
	for range strings.Count(value[:start], piece) + 1 {
		i := strings.Index(text[at:], piece)
		if i < 0 || piece == "" {
			return pos
		}
		at += i + len(piece)
	}
	found := s.At(at - len(piece))
	found.Len = int32(utf8.RuneCountInString(piece))
	return found
}
