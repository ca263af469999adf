// Package outcome reads what recorded runs came to, for comparing them.
//
// A reply from the cache counts with the cost and the time that it took when it was new. Otherwise
// whichever run came second would look the cheaper and the faster.
package outcome

import (
	"maps"
	"slices"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/store"
)

// Totals sum up a run's model calls.
type Totals struct {
	Spent  event.Usage // paid, in all attempts
	Cache  event.Savings
	Models []string // that answered
}

// Run is a recorded run or batch.
type Run struct {
	event.Run
	Totals
	record store.Record
	// outline has enough of the events about the batch and its rows to tell which results stand.
	outline []mark
	passes  map[string]*Pass // by a row's path; under "" for a run that is no batch
}

// mark is those few fields of an event, which is large.
type mark struct {
	kind    event.Type
	code    event.Code
	path    string
	status  event.Status
	done    int
	pending [][2]int
}

// Pass is one go through the workflow: a row, or a run that is no batch.
type Pass struct {
	Status   event.Status
	Code     event.Code
	Output   string
	Error    string
	Response *event.Response
	Paused   *event.Pause
	Withheld string // a step that was skipped, as the run may not send its request
	// Set has the variables that it left with a new value, and Missed those that an extract left with none.
	Set, Missed map[string]string
	Steps       []Step // the top level

	Usage      event.Usage // behind the result
	DurationMS int64
	Hits       int // replies from the cache

	bills   []bill
	outages map[string]string // by path: the errors of the work whose model gave no reply
}

// Step is how a top-level step ended.
type Step struct {
	Name   string
	Status event.Status
	Output string
}

// bill is the calls of one step or item. If that has succeeded and runs again, only the new calls count.
type bill struct {
	path    string
	usage   event.Usage
	hits    int
	savedMS int64
	closed  bool
}

// Ended reports whether the pass has a result, good or bad.
func (p *Pass) Ended() bool { return p.Status == event.Succeeded || p.Status == event.Failed }

// Outage returns the first failure of a call to a model that still stands, or "".
func (p *Pass) Outage() string {
	if len(p.outages) == 0 {
		return ""
	}
	path := slices.Min(slices.Collect(maps.Keys(p.outages)))
	return event.Outline(path) + ": " + p.outages[path]
}

// noteOutage lets a later ending of the same work replace an earlier one.
func (p *Pass) noteOutage(e *event.Event) {
	delete(p.outages, e.Path)
	if e.Code != event.ModelFailed {
		return
	}
	if p.outages == nil {
		p.outages = map[string]string{}
	}
	p.outages[e.Path] = e.Error
}

// Step returns how a step ended. One that was not reached is pending.
func (p *Pass) Step(name string) Step {
	if at := slices.IndexFunc(p.Steps, func(s Step) bool { return s.Name == name }); at >= 0 {
		return p.Steps[at]
	}
	return Step{Name: name, Status: event.Pending}
}

// Read folds a run's journal. It keeps the outputs of the steps that wanted names.
func Read(record store.Record, wanted func(step string) bool) (*Run, error) {
	f := &fold{Run: &Run{record: record, passes: map[string]*Pass{}}, wanted: wanted, bills: map[string]int{}}
	if err := record.Read(f.apply); err != nil {
		return nil, err
	}
	f.ID = record.ID
	for _, p := range f.passes {
		p.settle(f.Steps)
	}
	return f.Run, nil
}

// Whole returns the one pass of a run that is no batch.
func (r *Run) Whole() *Pass { return r.pass("") }

// Rows hands over each row of a batch in the input's order, with its cells as its Variables. whole says that the record has all of the input.
func (r *Run) Rows(visit func(*batch.Result, *Pass) error) (whole bool, err error) {
	recorded := batch.Record{Dir: r.record.Dir, Journal: func(sink event.Sink) error {
		for _, m := range r.outline {
			if err := sink(&event.Event{Type: m.kind, Code: m.code, Path: m.path, Status: m.status, Done: m.done, Pending: m.pending}); err != nil {
				return err
			}
		}
		return nil
	}}
	return recorded.Results(func(row *batch.Result) error {
		path := row.Path
		if path == "" {
			path = event.Item("", row.Index)
		}
		if row.Status == event.Pending { // also one whose result is out of date
			return visit(row, &Pass{Status: event.Pending})
		}
		return visit(row, r.pass(path))
	})
}

func (r *Run) pass(path string) *Pass {
	if r.passes[path] == nil {
		r.passes[path] = &Pass{Status: event.Pending}
	}
	return r.passes[path]
}

type fold struct {
	*Run
	wanted func(step string) bool
	bills  map[string]int // by path: the position in its pass's bills
}

func (f *fold) apply(e *event.Event) error {
	root := ""
	if f.Batch && e.Path != "" {
		root = event.Top(e.Path)
	}
	if f.Batch && e.Path == root || e.Type == event.RunStarted {
		f.outline = append(f.outline, mark{e.Type, e.Code, e.Path, e.Status, e.Done, e.Pending})
	}
	switch {
	case e.Type == event.RunStarted:
		f.Run.Run = *e.Run
		f.pass("").Status = event.Running
	case e.Type == event.ModelCall:
		f.Spent.Add(*e.Usage)
		f.bill(root, e).usage.Add(*e.Usage)
	case e.Type == event.CacheHit:
		f.Cache.Add(*e.Usage)
		b := f.bill(root, e)
		b.usage.Add(*e.Usage)
		b.hits, b.savedMS = b.hits+1, b.savedMS+e.DurationMS
	case e.Type == event.RunFinished, e.Type == event.StepFinished && e.Path == root:
		f.pass(root).end(e)
	case e.Type == event.StepFinished:
		f.finish(root, e)
	}
	return nil
}

func (f *fold) bill(root string, e *event.Event) *bill {
	if !slices.Contains(f.Models, e.Name) {
		f.Models = append(f.Models, e.Name)
	}
	p, path := f.pass(root), e.Path
	at, known := f.bills[path]
	if !known {
		at, f.bills[path], p.bills = len(p.bills), len(p.bills), append(p.bills, bill{path: path})
	} else if p.bills[at].closed {
		p.bills[at] = bill{path: path}
	}
	return &p.bills[at]
}

func (f *fold) finish(root string, e *event.Event) {
	p := f.pass(root)
	if at, known := f.bills[e.Path]; known && e.Status == event.Succeeded {
		p.bills[at].closed = true
	}
	p.noteOutage(e)
	if e.Status == event.Skipped && keys.Withheld(e.Hash) {
		p.Withheld = event.Outline(e.Path)
	} else if p.Withheld != "" && p.Withheld == event.Outline(e.Path) && e.Status != event.Skipped {
		p.Withheld = ""
	}
	if event.Parent(e.Path) != root {
		return
	}
	step := Step{Name: event.Steps(e.Path)[0], Status: e.Status}
	if f.wanted(step.Name) && e.Status == event.Succeeded {
		step.Output = e.Output
	}
	p.Steps = append(slices.DeleteFunc(p.Steps, func(s Step) bool { return s.Name == step.Name }), step)
	for name := range e.Vars {
		delete(p.Missed, name)
	}
	if p.Missed == nil {
		p.Missed = e.Missed
	} else {
		maps.Copy(p.Missed, e.Missed)
	}
}

func (p *Pass) end(e *event.Event) {
	// A resume that reuses finished steps does not take their time again.
	if p.Status == event.Succeeded {
		p.DurationMS = max(p.DurationMS, e.DurationMS)
	} else {
		p.DurationMS += e.DurationMS
	}
	p.Status, p.Code, p.Output, p.Error, p.Response, p.Paused, p.Set = e.Status, e.Code, e.Output, e.Error, e.Response, e.Paused, e.Vars
}

// settle sums up the bills. The time that the cache saved is that of the slowest chain of steps.
func (p *Pass) settle(steps []event.Declared) {
	saved := map[string]int64{}
	for _, b := range p.bills {
		p.Usage.Add(b.usage)
		p.Hits += b.hits
		if names := event.Steps(b.path); b.hits > 0 && len(names) > 0 {
			saved[names[0]] += b.savedMS
		}
	}
	p.bills = nil
	if p.Hits == 0 {
		return
	}
	after := make(map[string][]string, len(steps))
	for _, step := range steps {
		after[step.Name] = step.After
	}
	chains := map[string]int64{}
	var chain func(name string) int64
	chain = func(name string) int64 {
		if _, known := chains[name]; !known {
			chains[name] = 0
			var before int64
			for _, earlier := range after[name] {
				before = max(before, chain(earlier))
			}
			chains[name] = before + saved[name]
		}
		return chains[name]
	}
	var longest int64
	for name := range saved {
		longest = max(longest, chain(name))
	}
	p.DurationMS += longest
}
