package batch

import (
	"encoding/json"
	"maps"
	"slices"

	"braidrun/pkg/batch/rows"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/ordered"
	"braidrun/pkg/internal/secret"
)

// Result is what became of one row. Its texts are masked.
type Result struct {
	Index     int               `json:"index"`
	Status    event.Status      `json:"status"`
	Output    string            `json:"output"`
	Error     string            `json:"error,omitempty"`
	Paused    *event.Pause      `json:"paused,omitempty"`
	Variables map[string]string `json:"variables"` // as the row left them
	Line      int               `json:"line"`
	Path      string            `json:"path,omitempty"` // if an edit of the input has moved the row
	*Spend                      // nil if no model was called

	Input      []Cell `json:"input,omitempty"` // as it was read, in the order of its columns
	DurationMS int64  `json:"duration_ms,omitempty"`
}

// Spend is what the model calls behind a result used.
type Spend struct {
	Tokens  event.Tokens `json:"tokens"`
	CostUSD *float64     `json:"cost_usd"` // nil if a price is unknown
}

// Cell is one column of a row.
type Cell struct {
	rows.Column
	Text string `json:"text"`
}

// JSON returns the row's line in a batch's output.
func (r Result) JSON() (string, error) {
	r.Input, r.DurationMS = nil, 0
	return jsontext.Marshal(r)
}

// Ended reports whether the row has a result, good or bad.
func (r *Result) Ended() bool { return r.Status == event.Succeeded || r.Status == event.Failed }

// newResult puts together a row of the spool, the variables that it started with, and the event that ends it.
// masked reports a secret in the output.
func newResult(index int, in inputRow, start map[string]string, end *event.Event, secrets *secret.Set) (r *Result, masked bool) {
	shown := event.Event{Output: end.Output, Error: end.Error, Vars: map[string]string{}}
	for _, vars := range []map[string]string{in.Vars, start, end.Vars} {
		maps.Copy(shown.Vars, vars)
	}
	shown.Mask(secrets)
	r = &Result{Index: index, Status: end.Status, Output: shown.Output, Error: shown.Error, Paused: end.Paused,
		Variables: shown.Vars, Line: in.Line, DurationMS: end.DurationMS}
	for _, column := range in.Columns {
		r.Input = append(r.Input, Cell{column, in.Vars[column.Variable]})
	}
	if end.Status == event.Held {
		r.Status = event.Pending
	}
	if in.ID != index {
		r.Path = event.Item("", in.ID)
	}
	if u := end.Usage; u != nil {
		r.Spend = &Spend{u.Tokens(), u.Cost()}
	}
	return r, len(shown.Marks("output")) > 0
}

// Record is a recorded batch, which may still be running.
type Record struct {
	Dir     string
	Journal func(event.Sink) error // hands over the recorded events
	Start   map[string]string      // the variables of a row that has no column for them
}

// Results hands over every row in the input's order. A result that the latest attempt found outdated, or
// did not get to check, is pending. whole says that the record has all of the input.
func (r Record) Results(visit func(*Result) error) (whole bool, err error) {
	file, err := ordered.NewScratch("")
	if err != nil {
		return false, err
	}
	defer file.Discard()
	ends := &endings{file: file}
	if err := r.Journal(ends.apply); err != nil {
		return false, err
	}
	for _, span := range ends.progress.Pending {
		for id := max(span[0], 0); id <= min(span[1], len(ends.rows)-1); id++ {
			ends.rows[id] = ending{}
		}
	}
	index := 0
	return readSpool(spoolIn(r.Dir), nil, func(row inputRow) error {
		end, err := ends.of(index, row.ID)
		if err != nil {
			return err
		}
		start := maps.Clone(r.Start)
		maps.DeleteFunc(start, func(name, _ string) bool { _, ok := row.Vars[name]; return ok || row.Error != "" })
		result, _ := newResult(index, row, start, end, &secret.Set{})
		index++
		return visit(result)
	})
}

// endings is the fold of a journal into the last ending of each row. Their texts wait on disk.
type endings struct {
	file     *ordered.Scratch
	size     int64
	rows     []ending    // by id
	began    int64       // where the endings of the latest attempt start
	progress event.Event // the last
	swept    bool        // the latest attempt has looked at every row
}

type ending struct{ offset, size int64 }

func (x *endings) apply(e *event.Event) error {
	id, inRow := event.Row(e.Path)
	switch {
	case e.Type == event.RunStarted:
		x.began = x.size
	case e.Type == event.RunFinished:
		x.swept = e.Code != event.WriteFailed
	case e.Type == event.Progress && e.Path == "":
		x.progress, x.swept = *e, false
	case inRow && event.Parent(e.Path) == "" && (e.Type == event.StepStarted || e.Type == event.StepFinished):
		x.rows = append(x.rows, make([]ending, max(id+1-len(x.rows), 0))...)
		x.rows[id] = ending{}
		if e.Type == event.StepFinished && e.Status != event.Skipped {
			return x.keep(id, e)
		}
	}
	return nil
}

func (x *endings) keep(id int, e *event.Event) error {
	text, err := json.Marshal(e)
	if err == nil {
		_, err = x.file.Write(text)
	}
	x.rows[id] = ending{x.size, int64(len(text))}
	x.size += int64(len(text))
	return err
}

func (x *endings) of(index, id int) (*event.Event, error) {
	end := &event.Event{Status: event.Pending}
	if id >= len(x.rows) || x.rows[id].size == 0 {
		return end, nil
	}
	// Rows are taken in order, so an attempt that was cut off has checked at least as many as it counted.
	at := x.rows[id]
	if !x.swept && at.offset < x.began && index >= x.progress.Done {
		return end, nil
	}
	text := make([]byte, at.size)
	if _, err := x.file.ReadAt(text, at.offset); err != nil {
		return nil, err
	}
	return end, json.Unmarshal(text, end)
}

// spans sorts ids into runs of a first and a last.
func spans(ids []int32) (all [][2]int) {
	slices.Sort(ids)
	for _, id := range ids {
		if last := len(all) - 1; last >= 0 && all[last][1]+1 == int(id) {
			all[last][1]++
		} else {
			all = append(all, [2]int{int(id), int(id)})
		}
	}
	return all
}
