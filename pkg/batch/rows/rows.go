// Package rows streams a batch's input: CSV and .xlsx as people save them, JSON, or a list of files.
//
// Begin at Open, OpenFile or OpenFiles. Values stay as typed. A fault in one row is that row's alone;
// a fault that leaves the whole file in doubt is an error of opening it, or of Next.
package rows

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"braidrun/pkg/internal/textfile"
)

// Row is one row of input.
type Row struct {
	Line    int               // where it starts, counted from 1
	Columns []Column          // in the input's order; rows may share them
	Vars    map[string]string // the cells by Column.Variable, and the variables of Options.Map
	Err     error             // why the row cannot be used; it names the file and line. Vars keeps what could be read
}

// Options say how to read an input, and what the workflow looks for in it.
type Options struct {
	// Known are the workflow's variables. A column stands for the one that it spells in any case, and that is
	// also how the header is told from a title above it.
	Known []string
	// Mentions, which may be nil, reports whether the workflow reads a column that is not among Known.
	Mentions func(column string) bool
	Map      map[string]string // a variable's column, if it has another name
	Encoding string            // of text with no byte order mark; empty for UTF-8
	Sheet    string            // empty for the one that fits the workflow
	// Stream says that later rows may be slow to come, so a plain header is taken without a look at them.
	Stream bool
}

// Reader reads rows one at a time. Close it when done.
type Reader struct {
	// Columns are those of the header. JSON has none.
	Columns []Column
	// Title is the number of lines down to the last one with text above the header.
	Title int
	// Sheet is the one of a workbook that is read, and Others are the rest.
	Sheet  string
	Others []string

	name     string
	encoding string // as the user named it
	names    names
	next     func() (Row, error) // with an error, the row has its Line
	close    func()
}

// ErrEncoding is the fault of a row or a header that is not UTF-8.
var ErrEncoding = errors.New("the text is not UTF-8: save the file as UTF-8, or name its encoding, as in --encoding windows-1252")

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

// Open reads CSV or JSON as far as the first row. name is used in messages, and its extension helps to tell the format.
func Open(in io.Reader, name string, o Options) (*Reader, error) {
	text, err := decode(in, o.Encoding)
	if err != nil {
		return nil, err
	}
	r := &Reader{name: name, names: newNames(o), encoding: o.Encoding}
	start, skipped, err := firstText(text)
	switch ext := extension(name); {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s is empty", name)
	case err != nil:
		return nil, r.fault(skipped+1, err)
	case strings.HasPrefix(start, "PK\x03\x04") || strings.HasPrefix(start, "\xd0\xcf\x11\xe0") || strings.HasPrefix(start, "%PDF-"):
		return nil, fmt.Errorf("%s is not text: give a spreadsheet as a file named .xlsx or as CSV, and documents as their folder or a glob", name)
	case strings.ContainsRune(start, 0):
		return nil, fmt.Errorf("%s is not UTF-8 text: save it as UTF-8, or name its encoding, as in --encoding utf-16le", name)
	case startsDocument(start, ext):
		r.next = newDocument(text, skipped, r.names).next
		return r, nil
	case ext == ".jsonl" || ext == ".ndjson" || ext == ".json" || start[0] == '{':
		lines := newLines(text, skipped)
		r.next = func() (Row, error) { return nextLine(lines, r.names) }
		return r, nil
	}
	return r, r.openCSV(newLines(text, skipped), o.Stream)
}

// OpenFile is Open for the file at a path, which may also be a workbook.
func OpenFile(path, name string, o Options) (*Reader, error) {
	if IsWorkbook(name) {
		return openWorkbook(path, name, o)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := Open(file, name, o)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.close = func() { _ = file.Close() } // it was only read
	return r, nil
}

func decode(in io.Reader, name string) (*bufio.Reader, error) {
	if name == "" {
		return bufio.NewReader(textfile.NewReader(in)), nil
	}
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("--encoding %s: no encoding has that name; some that do are windows-1252, windows-1251, shift_jis, gbk and macintosh", name)
	}
	if encoding == unicode.UTF8 {
		return decode(in, "")
	}
	return bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(strict{encoding.NewDecoder()}))), nil
}

// strict is a decoder that leaves invalid UTF-8 where the bytes are not of its encoding, so that they are refused.
// A plain one puts U+FFFD there, which would pass for text.
type strict struct{ transform.Transformer }

func (s strict) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = s.Transformer.Transform(dst, src, atEOF)
	copy(dst, bytes.ReplaceAll(dst[:written], []byte("\ufffd"), []byte("\xff\xff\xff")))
	return written, read, err
}

// firstText skips blank lines, and returns their number and the trimmed start of the next line, which it leaves unread.
func firstText(text *bufio.Reader) (start string, skipped int, err error) {
	for size := 1; ; size++ {
		ahead, err := text.Peek(size)
		ended := err != nil || ahead[size-1] == '\n' || size == text.Size()
		if !ended {
			continue
		}
		start = strings.TrimSpace(string(ahead))
		if start != "" && (err == nil || errors.Is(err, io.EOF)) {
			return start, skipped, nil
		} else if err != nil {
			return "", skipped, err
		}
		skipped += strings.Count(string(ahead), "\n")
		_, _ = text.Discard(size) // these bytes are in the buffer
		size = 0
	}
}

// Next returns the next row that is not empty, or io.EOF.
func (r *Reader) Next() (Row, error) {
	row, err := r.next()
	if row.Err != nil {
		row.Err = r.fault(row.Line, row.Err)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.fault(row.Line, err)
	}
	return row, err
}

// Peek returns the next row, and leaves it and any error for Next.
func (r *Reader) Peek() Row {
	next := r.next
	row, err := next()
	r.next = func() (Row, error) {
		r.next = next
		return row, err
	}
	return row
}

// Close frees what the reader holds. It does not close the stream that Open was given.
func (r *Reader) Close() {
	if r.close != nil {
		r.close()
	}
}

func (r *Reader) fault(line int, err error) error {
	if r.encoding != "" && errors.Is(err, ErrEncoding) {
		err = fmt.Errorf("--encoding %s does not fit, and %w", r.encoding, err)
	}
	return fmt.Errorf("%s:%d: %w", r.name, line, err)
}

// The columns of a file's row.
const (
	PathColumn = "path"
	NameColumn = "name"
)

// OpenFiles gives a row for each path. name is that of their folder or glob.
func OpenFiles(paths []string, name string, o Options) (r *Reader, err error) {
	r = &Reader{name: name, names: newNames(o)}
	header, err := r.names.header([]string{PathColumn, NameColumn})
	r.Columns = header.columns
	line := 0
	r.next = func() (Row, error) {
		if line == len(paths) {
			return Row{}, io.EOF
		}
		line++
		return header.row(line, []string{paths[line-1], filepath.Base(paths[line-1])}), nil
	}
	return r, err
}
