package rows

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"braidrun/pkg/internal/textfile"
)

var errTooLong = errors.New("the row is longer than the limit of 16 MiB")

// lines reads ahead without consuming, so that a row can be tried and then read another way.
type lines struct {
	scanner *bufio.Scanner
	ahead   []string
	number  int // of ahead[0]
}

// newLines reads text that comes after some skipped lines.
func newLines(text io.Reader, skipped int) *lines {
	scanner := bufio.NewScanner(text)
	scanner.Buffer(nil, textfile.MaxSize)
	searched := 0 // a long line arrives in many reads, and is searched once
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		if i := bytes.IndexAny(data[searched:], "\r\n"); i >= 0 {
			end = searched + i
		}
		if undecided := end == len(data) || data[end] == '\r' && end+1 == len(data); undecided && !atEOF || len(data) == 0 {
			searched = end
			return 0, nil, nil
		}
		searched = 0
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	})
	return &lines{scanner: scanner, number: skipped + 1}
}

// peek returns the line that is i lines ahead, or io.EOF.
func (l *lines) peek(i int) (string, error) {
	for i >= len(l.ahead) {
		if l.scanner.Err() == nil && l.scanner.Scan() && l.scanner.Err() == nil {
			// Files joined with cat keep the mark that each began with.
			l.ahead = append(l.ahead, strings.TrimPrefix(l.scanner.Text(), "\ufeff"))
			continue
		}
		switch err := l.scanner.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			return "", errTooLong
		case err != nil:
			return "", err
		}
		return "", io.EOF
	}
	return l.ahead[i], nil
}

func (l *lines) drop(n int) {
	l.ahead, l.number = l.ahead[n:], l.number+n
}

// skipBlank returns the next line with text, without consuming it.
func (l *lines) skipBlank() (string, error) {
	for {
		line, err := l.peek(0)
		if err != nil || strings.TrimSpace(line) != "" {
			return line, err
		}
		l.drop(1)
	}
}
