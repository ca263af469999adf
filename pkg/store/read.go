package store

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"braidrun/pkg/event"
)

// Read hands the recorded events to sink in order, one at a time, still masked. The run may be live.
//
// An event whose large value is lost arrives as a warning instead, so a resume does its work again.
func (r Record) Read(sink event.Sink) error {
	return r.Index(func(e *event.Event, _ Span) error { return sink(e) })
}

// Span is where an event stands in the journal, in bytes.
type Span struct{ Offset, Size int64 }

// Index is Read with the place of each event, for Run.EventAt.
func (r Record) Index(visit func(*event.Event, Span) error) error {
	file, err := os.Open(r.journal())
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = r.scan(file, nil, func(line entry, number int) error {
		switch err := r.unpack(line); {
		case errors.Is(err, errLost):
			return visit(&event.Event{Seq: line.Seq, Time: line.Time, Type: event.Warning, Code: event.ValueLost, Path: line.Path,
				Text: fmt.Sprintf("line %d of the record is left out: %v", number, err)}, line.span)
		case err != nil:
			return r.damaged(number, err)
		}
		return visit(line.Event, line.span)
	})
	return err
}

// EventAt reads again an event that Index gave.
func (r *Run) EventAt(span Span) (*event.Event, error) {
	text := make([]byte, span.Size)
	if _, err := r.file.ReadAt(text, span.Offset); err != nil {
		return nil, err
	}
	var line entry
	if err := json.Unmarshal(text, &line); err != nil {
		return nil, err
	}
	addCode(line.Event)
	return line.Event, r.unpack(line)
}

// scan visits the events on the lines that pass wanted, which may be nil. It returns the size of
// the whole lines: a last one without its line break is torn, or still being written.
func (r Record) scan(file *os.File, wanted func([]byte) bool, visit func(entry, int) error) (size int64, err error) {
	lines := bufio.NewScanner(io.NewSectionReader(file, 0, math.MaxInt64))
	lines.Buffer(make([]byte, 16<<10), math.MaxInt)
	lines.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n') + 1; end > 0 {
			return end, data[:end], nil
		}
		return 0, nil, nil
	})
	for number := 1; lines.Scan(); number++ {
		span := Span{size, int64(len(lines.Bytes()))}
		size += span.Size
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(text) == 0 || number > 1 && wanted != nil && !wanted(text) {
			continue
		}
		line := entry{span: span}
		err := json.Unmarshal(text, &line)
		switch {
		case line.Version > Version:
			return 0, r.tooNew(line.Version)
		case number == 1 && line.Version == 0:
			return 0, fmt.Errorf("%s is %w", r.journal(), errForeign)
		case err != nil:
			return 0, r.damaged(number, err)
		case line.Version > 0:
		case !complete(line.Event):
			return 0, r.damaged(number, errors.New("it is not a whole event"))
		default:
			addCode(line.Event)
			if err := visit(line, number); err != nil {
				return 0, err
			}
		}
	}
	return size, lines.Err()
}

var errForeign = errors.New("not the journal of a run")

// complete reports whether e has the parts that its readers take for granted.
func complete(e *event.Event) bool {
	return e != nil && e.Type != "" && (e.Type != event.RunStarted || e.Run != nil) &&
		(e.Type != event.ModelCall && e.Type != event.CacheHit || e.Usage != nil) && (e.Type != event.ApprovalDecided || e.Decision != nil)
}

func (r Record) damaged(line int, err error) error {
	return fmt.Errorf("%s:%d: the record is damaged: %w; delete that line to use the rest", r.journal(), line, err)
}

func (r Record) tooNew(version int) error {
	return fmt.Errorf("run %s has a record of version %d, and this braidrun reads up to version %d: upgrade braidrun",
		r.ID, version, Version)
}
