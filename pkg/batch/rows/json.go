package rows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/textfile"
)

// valueColumn holds an array's element that is no object.
const valueColumn = "value"

// nextLine reads a row of JSON Lines.
func nextLine(l *lines, n names) (Row, error) {
	text, err := l.skipBlank()
	row := Row{Line: l.number}
	if err != nil {
		return row, err
	}
	l.drop(1)
	switch {
	case !utf8.ValidString(text):
		row.Err = ErrEncoding
	case !jsontext.Valid(text):
		row.Err = errors.New("the line is not valid JSON")
	case !gjson.Parse(text).IsObject():
		row.Err = errors.New(`the line is not a JSON object, such as {"name": "value"}`)
	default:
		row = n.jsonRow(row.Line, text)
	}
	return row, nil
}

func (n names) jsonRow(line int, text string) Row {
	var keys, cells []string
	add := func(key string, value gjson.Result) {
		keys, cells = append(keys, key), append(cells, "")
		if value.Type != gjson.Null {
			cells[len(cells)-1] = jsontext.Text(value.Raw)
		}
	}
	if value := gjson.Parse(text); value.IsObject() {
		for key, member := range value.ForEach {
			add(key.Str, member)
		}
	} else {
		add(valueColumn, value)
	}
	h, err := n.header(keys)
	if err != nil {
		return Row{Line: line, Err: err}
	}
	return h.row(line, cells)
}

// startsDocument tells by its first line whether JSON is an array, or objects that span lines.
func startsDocument(line, extension string) bool {
	rest, array := strings.CutPrefix(line, "[")
	rest = strings.TrimSpace(rest)
	// A CSV header may start with a bracket too, as in [id].
	return line == "{" || array && (extension == ".json" || rest == "" || rest == "]" || rest[0] == '{' || rest[0] == '"')
}

// document reads the elements of arrays, or objects that follow each other. Past a fault it cannot
// tell where the next row starts, so any fault ends it.
type document struct {
	names   names
	text    io.Reader
	decoder *json.Decoder
	inArray bool

	line    int    // of unseen's start
	counted int64  // the bytes before unseen
	unseen  []byte // what the decoder has read, from the start of the last row
}

func newDocument(text io.Reader, skipped int, n names) *document {
	d := &document{names: n, text: text, line: skipped + 1}
	d.decoder = json.NewDecoder(d)
	return d
}

// Read feeds the decoder, and keeps the bytes so that lines can be counted.
func (d *document) Read(p []byte) (int, error) {
	if len(d.unseen) > textfile.MaxSize {
		return 0, errTooLong
	}
	n, err := d.text.Read(p)
	d.unseen = append(d.unseen, p[:n]...)
	return n, err
}

func (d *document) lineAt(offset int64) int {
	seen := d.unseen[:offset-d.counted]
	d.line, d.counted, d.unseen = d.line+bytes.Count(seen, []byte("\n")), offset, d.unseen[len(seen):]
	return d.line
}

// seek passes brackets, up to the start of a row.
func (d *document) seek() error {
	for {
		more := d.decoder.More()
		d.lineAt(d.decoder.InputOffset())
		if more && (d.inArray || !bytes.HasPrefix(bytes.TrimSpace(d.unseen), []byte("["))) {
			return nil
		}
		if _, err := d.decoder.Token(); errors.Is(err, io.EOF) && d.inArray {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		d.inArray = !d.inArray
	}
}

func (d *document) next() (Row, error) {
	if err := d.seek(); errors.Is(err, io.EOF) {
		return Row{}, err
	} else if err != nil {
		return Row{Line: d.line}, fmt.Errorf("the JSON cannot be read from here on: %w", err)
	}
	var raw json.RawMessage
	if err := d.decoder.Decode(&raw); err != nil {
		// Not wrapped: an io.EOF here is no proper end.
		return Row{Line: d.line}, errors.New("the JSON cannot be read from here on: " + err.Error())
	}
	line := d.lineAt(d.decoder.InputOffset() - int64(len(raw)))
	if !utf8.Valid(raw) {
		return Row{Line: line, Err: ErrEncoding}, nil
	}
	return d.names.jsonRow(line, string(raw)), nil
}
