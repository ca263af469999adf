// Package report shows recorded runs: as text for runs and show, and as one self-contained page.
// All of it comes from the journal, so a record can be shown without its workflow.
package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/store"
	"braidrun/pkg/terminal"
)

// Interrupted is the status of a step that was running when its run's process died.
const Interrupted event.Status = "interrupted"

// What a Run keeps of each step, so that a large record still gives a page that opens. Wherever
// something is left out, the view says so; WriteStep prints all of it.
const (
	textLimit  = 32 << 10 // bytes of one text
	entryLimit = 200      // the last lines of a log, and the last calls
)

// Run is a record, folded for display.
type Run struct {
	store.Summary
	State    event.State // its steps' texts are clipped
	StateDir string      // the --state-dir that commands about the run need, if any

	details   map[string]*detail
	wanted    []string          // paths that no view leaves out
	settings  *event.Event      // the latest
	prompts   map[string]string // system prompts, by hash
	decisions []*event.Event    // the last few
	rejected  string            // the last gate that was
	batch     batch
	attempt   int           // counts the starts and resumes
	before    time.Duration // spent in earlier attempts
	elapsed   time.Duration // at the last event, with the time between attempts left out
}

// detail is what event.State does not keep of a step.
type detail struct {
	attempt     int // the latest that reported it
	ranIn       int // the latest that started it
	start, end  time.Duration
	spent       time.Duration
	vars        map[string]string
	gate        *event.Event // asked and not yet decided
	log, stdout tail
	entries     []entry
	lostCalls   int
	clipped     bool // some text of it is
}

// tail is the last lines of a stream.
type tail struct {
	lines []string
	lost  int
}

func (t *tail) add(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		t.lines = keepLast(t.lines, line, &t.lost)
	}
}

// entry is an input, call, warning or decision.
type entry struct {
	Title, Text, Result string
	Key                 string // tells it from the step's other entries, if it grows as the step runs
	First               int    // of a stream: the number of the first line in Text, from 1
	prompt              string // the hash of the system prompt that is its Text
}

const (
	systemTitle = "system prompt"
	promptLimit = 1000 // system prompts that are kept for the steps that only name theirs
)

// Load folds a record. The run may be live. Of a large batch it keeps some rows only, among them
// those that the wanted paths lie in.
func Load(record store.Record, wanted ...string) (*Run, error) {
	summary, err := record.Summary()
	if err != nil {
		return nil, err
	}
	r := &Run{Summary: summary, wanted: wanted, prompts: map[string]string{}, details: map[string]*detail{}, batch: batch{wanted: wanted, troubled: map[int]bool{}}}
	if err := record.Read(r.apply); err != nil {
		return nil, err
	}
	if r.State.Finished != nil {
		r.Status = r.State.Status // it may have ended meanwhile
	}
	r.State.Status = r.Status
	if r.Status == event.Running {
		r.elapsed = r.before + time.Since(r.State.Started)
	}
	r.State.Steps = r.settle(r.State.Steps, 0)
	if r.State.Run.Batch {
		r.sortRows()
	}
	return r, nil
}

func (r *Run) detail(path string) *detail {
	d := r.details[path]
	if d == nil {
		d = &detail{}
		r.details[path] = d
	}
	return d
}

func (r *Run) apply(e *event.Event) error {
	if e.Type == store.Settings {
		r.settings = e
		return nil
	}
	if e.Type == event.SystemPrompt && e.Text != "" && len(r.prompts) < promptLimit {
		r.prompts[e.Hash] = e.Text
	}
	if e.Type == event.RunStarted {
		r.attempt++
		r.before = r.elapsed
	} else if r.attempt > 0 {
		r.elapsed = max(r.elapsed, r.before+e.Time.Sub(r.State.Started))
	}
	if e.Path != "" {
		// The top level stays whole: it is the run's result, as --json gives it.
		clipped := false
		if event.Parent(e.Path) != "" || r.State.Run.Batch || e.Type != event.StepFinished {
			e.Rewrite(func(_, text string) string {
				clipped = clipped || len(text) > textLimit
				return clip(text)
			})
		}
		d := r.detail(e.Path)
		r.note(d, e)
		d.clipped = d.clipped || clipped
	}
	defer r.sift(e)
	return r.State.Apply(e)
}

func (r *Run) note(d *detail, e *event.Event) {
	switch e.Type {
	case event.StepStarted:
		if d.ranIn != r.attempt {
			*d = detail{ranIn: r.attempt, start: r.elapsed, entries: slices.DeleteFunc(d.entries, entry.transient)}
		}
		d.attempt, d.end = r.attempt, r.elapsed
	case event.StepFinished:
		d.attempt, d.vars = r.attempt, e.Vars
		if !e.Reused {
			d.end, d.spent = r.elapsed, time.Duration(e.DurationMS)*time.Millisecond
		}
		if e.Status != event.Held {
			d.gate = nil
		}
	case event.ApprovalAsked:
		if askedAgain(d.gate, e) {
			d.gate.Terms = e.Terms // the first release recorded none
			return
		}
		d.gate = e
	case event.ApprovalDecided:
		d.gate = nil
		r.decisions = append(r.decisions[max(0, len(r.decisions)-2):], e)
		if !e.Decision.Approved {
			r.rejected = e.Path
		} else if r.rejected == e.Path {
			r.rejected = ""
		}
	case event.SystemPrompt:
		if slices.ContainsFunc(d.entries, func(known entry) bool { return known.prompt == e.Hash }) {
			return
		}
	case event.Stdout:
		d.stdout.add(e.Text)
	case event.Log:
		d.log.add(e.Text)
	}
	if entry, ok := entryOf(e); ok {
		d.entries = keepLast(d.entries, entry, &d.lostCalls)
	}
}

// askedAgain reports whether e only repeats the open question, as each resume does.
func askedAgain(open, e *event.Event) bool {
	return open != nil && e.Type == event.ApprovalAsked && e.Hash == open.Hash
}

// transient reports whether a step that runs again makes the entry out of date. What it paid for
// and what was decided still count, because a resume reuses them.
func (e entry) transient() bool {
	return e.Title == "input" || e.Title == "warning" || e.Title == systemTitle
}

func keepLast[T any](list []T, item T, lost *int) []T {
	if len(list) == entryLimit {
		list = list[1:]
		*lost++
	}
	return append(list, item)
}

// entryOf describes an event that belongs in a step's story, other than its log and its end.
func entryOf(e *event.Event) (entry, bool) {
	took := wording.Duration(time.Duration(e.DurationMS) * time.Millisecond)
	switch e.Type {
	case event.StepStarted: // of a batch's row
		var b strings.Builder
		for _, name := range slices.Sorted(maps.Keys(e.Vars)) {
			b.WriteString("\n" + name + ": " + e.Vars[name])
		}
		return entry{Title: "input", Text: e.Text + b.String()}, e.Text != ""
	case event.StepInput:
		return entry{Title: "input", Text: e.Text}, true
	case event.SystemPrompt:
		return entry{Title: systemTitle, Text: e.Text, prompt: e.Hash}, true
	case event.Warning:
		return entry{Title: "warning", Text: e.Text}, true
	case event.Notice:
		return entry{Title: "note", Text: e.Text}, true
	case event.AttemptSent:
		return entry{Title: stamp(e.Time) + ": " + e.Whereabouts(), Text: e.Name}, true
	case event.AttemptTaken:
		return entry{Title: stamp(e.Time) + ": " + e.Whereabouts()}, true
	case event.StepRetrying:
		return entry{Title: fmt.Sprintf("attempt %d failed", e.Attempt), Text: e.Error}, true
	case event.ModelCall:
		return entry{Title: joined("model "+e.Name, took, tokens(*e.Usage), cost(*e.Usage))}, true
	case event.CacheHit:
		return entry{Title: joined("model "+e.Name, "from the cache")}, true
	case event.ToolCall:
		if e.Error != "" {
			return entry{Title: joined("tool "+e.Name+" failed", took), Text: e.Text, Result: e.Error}, true
		}
		return entry{Title: joined("tool "+e.Name, took), Text: e.Text, Result: e.Output}, true
	case event.ApprovalAsked:
		return entry{Title: stamp(e.Time) + ": approval asked", Text: e.Text}, true
	case event.ApprovalDecided:
		return entry{Title: stamp(e.Time) + ": " + terminal.Decided(e.Decision)}, true
	}
	return entry{}, false
}

// settle drops nested work that its step's latest run did not report again, and marks what will never end.
func (r *Run) settle(steps []*event.Step, since int) []*event.Step {
	return slices.DeleteFunc(steps, func(step *event.Step) bool {
		d := r.detail(step.Path)
		step.Children = r.settle(step.Children, max(since, d.ranIn))
		if step.Status == event.Running && (r.Status != event.Running || d.attempt < r.attempt) {
			step.Status = Interrupted
		} else if step.Status == event.Running {
			d.end, d.spent = r.elapsed, r.elapsed-d.start
		}
		return d.attempt < since && len(step.Children) == 0
	})
}

// Paths returns the path of every step, for completion and near misses.
func (r *Run) Paths() (paths []string) {
	var add func([]*event.Step)
	add = func(steps []*event.Step) {
		for _, step := range steps {
			paths = append(paths, step.Path)
			add(step.Children)
		}
	}
	add(r.State.Steps)
	return paths
}
