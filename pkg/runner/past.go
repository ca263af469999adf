package runner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/plan"
	"braidrun/pkg/store"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// past is what one reading of a journal tells of a run's earlier attempts. It holds the events' positions
// and not their texts, so that a batch reads back one row at a time.
type past struct {
	record  *store.Run
	saved   *saved
	started bool
	status  event.Status
	sampled bool // the latest attempt paused after its sample
	seq     int64
	spent   event.Usage
	spentBy map[string]event.Usage // by top-level step
	lost    []string               // warnings about values that did not survive

	spans    []store.Span // of the events that a resume builds on
	rows     *rowIndex    // the same for a batch, by row
	masked   map[string]store.Span
	holdings map[string]*holding // by the digest of a secret's value
	written  []*event.Event      // of the type FileWritten
	progress progress
	gates    map[string]bool // asked and not decided; true if in the latest attempt
	from     *matcher
	away     map[string]string // by path, the id of each attempt that is still with a worker
}

// matcher finds the recorded paths that some words, such as those of --from, may mean.
type matcher struct {
	words   []string
	matches map[string]bool
	inItems map[string]map[string]bool // by a list's path: the matches inside its items, without the item's path
}

func newMatcher(words []string) *matcher {
	return &matcher{words: words, matches: map[string]bool{}, inItems: map[string]map[string]bool{}}
}

func readPast(record *store.Run, from []string) (*past, error) {
	p := &past{record: record, status: event.Pending, masked: map[string]store.Span{}, gates: map[string]bool{},
		spentBy: map[string]event.Usage{}, holdings: map[string]*holding{}, away: map[string]string{}, from: newMatcher(from)}
	var settings *event.Event
	err := record.Index(func(e *event.Event, span store.Span) error {
		p.seq = max(p.seq, e.Seq)
		p.progress.follow(e)
		p.followGates(e)
		p.followAway(e)
		switch e.Type {
		case store.Settings:
			settings = e
		case event.RunStarted:
			p.started, p.status, p.sampled = true, store.Dead, false
		case event.RunFinished:
			p.status, p.sampled = e.Status, e.Paused != nil && e.Paused.Reason == event.ForSample
		case event.ModelCall:
			p.spend(e)
			if strings.HasPrefix(e.Path, "[") {
				return p.keep(e, span)
			}
		case event.FileWritten:
			p.written = append(p.written, e)
		case event.Warning:
			if e.Code == event.ValueLost {
				p.lost = append(p.lost, e.Text)
			}
		case event.AttemptSent, event.StepRetrying:
			return p.keep(e, span)
		case event.StepStarted, event.StepFinished, event.Unhandled, event.CallFinished, event.ApprovalAsked, event.ApprovalDecided, event.Forget:
			p.from.match(e)
			p.followSecrets(e)
			return p.keep(e, span)
		}
		return nil
	})
	if err = cmp.Or(err, p.rows.seal()); err != nil {
		p.rows.close()
		return nil, err
	}
	p.saved, err = readSaved(record.ID, settings)
	return p, err
}

// match notes the paths that the words may mean. An item that was reused at a new position has no events
// for its steps there, so it is assumed to have the same steps as the other items of its list.
func (p *matcher) match(e *event.Event) {
	if e.Moved() {
		for rest := range p.inItems[event.Parent(e.Path)] {
			p.matches[e.Path+rest] = true
		}
	}
	if !slices.ContainsFunc(p.words, func(name string) bool { return event.Names(name, e.Path) }) {
		return
	}
	p.matches[e.Path] = true
	for item := event.Parent(e.Path); item != ""; item = event.Parent(item) {
		if list := event.Parent(item); list != "" && item[len(list)] == '[' {
			if p.inItems[list] == nil {
				p.inItems[list] = map[string]bool{}
			}
			p.inItems[list][e.Path[len(item):]] = true
		}
	}
}

func (p *past) spend(e *event.Event) {
	p.spent.Add(*e.Usage)
	if _, inRow := event.Row(e.Path); inRow {
		return
	}
	top := event.Top(e.Path)
	usage := p.spentBy[top]
	usage.Add(*e.Usage)
	p.spentBy[top] = usage
}

func (p *past) keep(e *event.Event, span store.Span) (err error) {
	if needsSecrets(e) {
		for _, field := range e.Secrets {
			for _, mark := range field.Marks {
				p.masked[mark.Name] = span
			}
		}
	}
	row, ok := event.Row(e.Path)
	if !ok {
		p.spans = append(p.spans, span)
		return nil
	}
	if p.rows == nil {
		if p.rows, err = newRowIndex(p.record.Dir); err != nil {
			return err
		}
	}
	return p.rows.add(row, span)
}

// needsSecrets reports whether later steps may be given the event's texts.
func needsSecrets(e *event.Event) bool {
	return e.Type == event.StepFinished && e.Hash != "" || e.Type == event.CallFinished || e.Type == event.ApprovalDecided
}

func (p *past) followGates(e *event.Event) {
	switch e.Type {
	case event.RunStarted:
		for path := range p.gates {
			p.gates[path] = false
		}
	case event.RunFinished:
		maps.DeleteFunc(p.gates, func(_ string, latest bool) bool { return !latest || e.Status != event.Paused })
	case event.ApprovalAsked:
		p.gates[e.Path] = true
	case event.ApprovalDecided:
		delete(p.gates, e.Path)
	case event.StepFinished:
		if e.Status != event.Held {
			delete(p.gates, e.Path)
		}
	}
}

// gate returns the path of the one waiting gate that word names.
func (p *past) gate(word string) (string, error) {
	id, waiting := p.record.ID, slices.Sorted(maps.Keys(p.gates))
	if slices.Contains(waiting, word) {
		return word, nil
	}
	found := slices.DeleteFunc(slices.Clone(waiting), func(path string) bool { return !event.Names(word, path) })
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return "", fmt.Errorf("%s waits for approval in %d places of run %s; name one, such as %q, or pass them all with `braidrun resume %s --approve %s`",
			word, len(found), id, found[0], id, word)
	case len(waiting) > 0:
		return "", fmt.Errorf("%q is not waiting for approval in run %s; what waits is %s", word, id, workflow.OneOf(waiting[:min(len(waiting), 10)]))
	}
	return "", fmt.Errorf("no step of run %s is waiting for approval: its status is %s; see `braidrun show %s`", id, p.status, id)
}

// checkSecrets reports a secret that recorded work holds and the environment lacks.
func (p *past) checkSecrets(env *environment) error {
	for _, name := range slices.Sorted(maps.Keys(p.masked)) {
		if _, err := p.event(env, p.masked[name]); err != nil {
			return err
		}
	}
	return nil
}

func (p *past) event(env *environment, span store.Span) (*event.Event, error) {
	e, err := p.record.EventAt(span)
	if err == nil && needsSecrets(e) {
		err = env.restore(e) // checkChanges has dealt with the secrets that have changed
	}
	return e, err
}

// fold reads events back as the executor's record. It also shows each to visit.
func (p *past) fold(env *environment, spans []store.Span, visit func(*event.Event)) (*executor.Record, error) {
	record := &executor.Record{}
	for _, span := range spans {
		e, err := p.event(env, span)
		if err != nil {
			return nil, err
		}
		visit(e)
		if err := record.Apply(e); err != nil {
			return nil, err
		}
	}
	return record, nil
}

// redo returns the recorded paths that the words of --from name. A top-level step's name means that
// step alone; any other means the step wherever it ran.
func (p *past) redo(from []string, steps *plan.Plan) (paths []string, err error) {
	var known []string
	steps.Walk(func(n *plan.Node) { known = append(known, n.Name) })
	for _, word := range from {
		top := slices.ContainsFunc(steps.Nodes, func(n *plan.Node) bool { return n.Name == word })
		before := len(paths)
		for path := range p.from.matches {
			_, inRow := event.Row(path)
			outer := event.Parent(path)
			if inRow {
				outer = event.Parent(outer)
			}
			if event.Names(word, path) && (!top || outer == "") {
				paths = append(paths, path)
			}
		}
		if len(paths) > before || slices.Contains(known, word) {
			continue
		}
		if near := diag.Nearest(word, known); near != "" {
			return nil, fmt.Errorf("--from %s: the run has no such step; did you mean %q?", word, near)
		}
		return nil, fmt.Errorf("--from %s: the run has no such step; `braidrun show %s` lists them", word, p.record.ID)
	}
	slices.Sort(paths)
	return paths, nil
}
