package diag

import (
	"sort"
	"strings"
	"sync"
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

	once   sync.Once
	starts []int // the byte offset of each line
}

func (s *Source) lines() []int {
	s.once.Do(func() {
		s.starts = append(make([]int, 0, strings.Count(s.Text, "\n")+1), 0)
		for i := range len(s.Text) {
			if s.Text[i] == '\n' {
				s.starts = append(s.starts, i+1)
			}
		}
	})
	return s.starts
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
	at := starts[p.Line-1]
	for col := int32(1); col < p.Col && at < len(s.Text) && s.Text[at] != '\n'; col++ {
		_, size := utf8.DecodeRuneInString(s.Text[at:])
		at += size
	}
	return at
}

// At returns the position of a byte offset.
func (s *Source) At(offset int) Pos {
	starts := s.lines()
	line := sort.SearchInts(starts, offset+1)
	return Pos{Line: int32(line), Col: int32(utf8.RuneCountInString(s.Text[starts[line-1]:offset])) + 1}
}

// Within returns the position of value[start:end], where value is the scalar written at pos.
// Quoting and indentation shift offsets, so the piece is looked for by its text. If an escape or a
// folded line hides it, the result is pos itself.
func (s *Source) Within(pos Pos, value string, start, end int) Pos {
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
