package store

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/secret"
)

// Version is the version of the record format that this release writes, and the newest that it reads.
const Version = 1

// Settings is the type of the event that holds what a run was started with. It is only ever
// recorded: no view receives it live.
const Settings event.Type = "settings"

// largeValue is the size in bytes past which a value gets a file of its own.
const largeValue = 64 << 10

// entry is a line of the journal: an event, or with Version set, the header or a summary.
type entry struct {
	Version int      `json:"braidrun_record,omitempty"`
	Summary *Summary `json:"summary,omitempty"`
	*event.Event
	Stored []stored `json:"stored,omitempty"`

	span Span
}

// stored says how a field differs from its value. It is kept beside the text, not in it, so that
// no output can pose as a reference to a file.
type stored struct {
	Field  string `json:"field"`
	As     string `json:"as,omitempty"`
	Folder []int  `json:"folder,omitempty"` // byte offsets of each "." that stands for the run's folder
}

const (
	asFile   = "file"
	asBase64 = "base64" // JSON would replace bytes that are not UTF-8
	here     = "."
)

// pack returns e as it is recorded. e is shared with other sinks, and stays as it is.
func (r *Run) pack(e *event.Event) (line entry, err error) {
	packed := *e
	line.Event = &packed
	packed.Rewrite(func(field, text string) string {
		how := stored{Field: field}
		text, how.Folder = swap(text, folderOffsets(text, r.Dir), r.Dir, here, &packed, field)
		if err != nil {
			return text
		}
		if len(text) > largeValue {
			how.As = asFile
			text, err = r.writeValue(text)
		} else if !utf8.ValidString(text) {
			how.As, text = asBase64, base64.StdEncoding.EncodeToString([]byte(text))
		}
		if how.As != "" || how.Folder != nil {
			line.Stored = append(line.Stored, how)
		}
		return text
	})
	return line, err
}

// unpack undoes pack, for the folder that the record is in now.
func (r Record) unpack(line entry) (failure error) {
	if line.Stored == nil {
		return nil
	}
	fields := make(map[string]stored, len(line.Stored))
	for _, how := range line.Stored {
		fields[how.Field] = how
	}
	line.Rewrite(func(field, text string) string {
		how := fields[field]
		text, err := r.value(how, text)
		if err != nil {
			failure = err
			return ""
		}
		text, _ = swap(text, how.Folder, here, r.Dir, line.Event, field)
		return text
	})
	return failure
}

func (r Record) value(how stored, text string) (_ string, err error) {
	switch how.As {
	case "":
	case asFile:
		text, err = r.readValue(text)
	case asBase64:
		var raw []byte
		raw, err = base64.StdEncoding.DecodeString(text)
		text = string(raw)
	default:
		err = fmt.Errorf("%s is stored as %q, which is not known", how.Field, how.As)
	}
	for i, at := range how.Folder {
		if err == nil && (at < 0 || at >= len(text) || i > 0 && at <= how.Folder[i-1]) {
			err = fmt.Errorf("the paths in %s do not fit its text", how.Field)
		}
	}
	return text, err
}

// folderOffsets returns where text names dir, and not just a folder whose name starts alike.
func folderOffsets(text, dir string) (offsets []int) {
	for at := 0; ; {
		i := strings.Index(text[at:], dir)
		if i < 0 {
			return offsets
		}
		at += i + len(dir)
		if at == len(text) || !inID(text[at]) {
			offsets = append(offsets, at-len(dir))
		}
	}
}

// swap puts to in place of the from at each offset of a field's text, and returns the offsets in
// the result. It moves the field's marks in e along with the text that they point at.
func swap(text string, offsets []int, from, to string, e *event.Event, field string) (string, []int) {
	if len(offsets) == 0 {
		return text, nil
	}
	var b strings.Builder
	moved := make([]int, len(offsets))
	done := 0
	for i, at := range offsets {
		b.WriteString(text[done:at])
		moved[i] = b.Len()
		b.WriteString(to)
		done = at + len(from)
	}
	b.WriteString(text[done:])
	if i := slices.IndexFunc(e.Secrets, func(s event.Secrets) bool { return s.Field == field }); i >= 0 {
		marks := make([]secret.Mark, len(e.Secrets[i].Marks))
		for j, mark := range e.Secrets[i].Marks {
			before, _ := slices.BinarySearch(offsets, mark.At)
			mark.At += before * (len(to) - len(from))
			marks[j] = mark
		}
		e.Secrets = slices.Clone(e.Secrets)
		e.Secrets[i].Marks = marks
	}
	return b.String(), moved
}
