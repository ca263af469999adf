package event

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// State is the fold of a run's events. The zero value is ready for Apply.
type State struct {
	// Brief drops nested work once it has gone well, so that memory follows what is running.
	Brief bool

	Run      Run
	Status   Status
	Started  time.Time // of the latest start or resume
	Finished *Event    // the RunFinished event; nil while running
	Usage    Usage     // of all starts and resumes
	Cache    Savings   // of the latest start or resume
	Progress Count     // of a batch
	Steps    []*Step   // the top level in file order, or a batch's rows
	Warnings []*Event

	byPath   map[string]*Step
	troubled int // rows that did not succeed
}

// briefLimit is how many warnings, and rows that went wrong, a Brief state keeps.
const briefLimit = 200

// Count is how far a loop or batch has come.
type Count struct {
	Done   int `json:"done"` // the failed ones included
	Failed int `json:"failed"`
	Total  int `json:"total"` // 0 if it is not known
}

// Step is the state of a step, or of an item or round of one.
type Step struct {
	Path     string
	Parent   *Step
	Children []*Step
	Kind     string
	Label    string // of an item
	Line     int

	Status     Status
	Started    time.Time
	DurationMS int64
	Attempts   int
	Output     string
	Error      string
	Reason     string
	Chosen     []string
	Handled    bool
	Reused     bool
	Usage      Usage // its children's included
	Progress   Count
	Latest     string // the last line of its log, or what it waits for
}

// Step returns the step at a path, or nil.
func (s *State) Step(path string) *Step { return s.byPath[path] }

func (s *State) ensure(path string) *Step {
	if step := s.byPath[path]; step != nil {
		return step
	}
	if s.byPath == nil {
		s.byPath = map[string]*Step{}
	}
	step := &Step{Path: path, Status: Pending}
	s.byPath[path] = step
	if parent := Parent(path); parent != "" {
		step.Parent = s.ensure(parent)
		step.Parent.Children = append(step.Parent.Children, step)
	} else {
		s.Steps = append(s.Steps, step)
	}
	return step
}

func (s *State) forget(steps []*Step) {
	for _, step := range steps {
		delete(s.byPath, step.Path)
		s.forget(step.Children)
	}
}

// Apply folds in one event. It is a Sink.
func (s *State) Apply(e *Event) error {
	switch e.Type {
	case RunStarted:
		s.start(e)
	case RunFinished:
		s.Status, s.Finished = e.Status, e
	case Warning:
		if !s.Brief || len(s.Warnings) < briefLimit {
			s.Warnings = append(s.Warnings, e)
		}
	case ModelCall:
		s.Usage.Add(*e.Usage)
		for step := s.byPath[e.Path]; step != nil; step = step.Parent {
			step.Usage.Add(*e.Usage)
		}
	case CacheHit:
		s.Cache.Add(*e.Usage)
	case StepStarted:
		step := s.ensure(e.Path)
		if step.Status != Running {
			step.Started = e.Time
		}
		step.Status, step.Kind, step.Label, step.Attempts = Running, e.Kind, e.Label, max(e.Attempt, 1)
		step.Output, step.Error, step.Reason, step.Latest = "", "", "", ""
	case StepFinished:
		s.finish(e)
	default:
		s.annotate(e)
	}
	return nil
}

func (s *State) start(e *Event) {
	s.Run, s.Status, s.Started, s.Finished, s.Warnings = *e.Run, Running, e.Time, nil, nil
	s.Cache = Savings{}
	if e.Run.Batch {
		return
	}
	earlier := s.Steps
	s.Steps = make([]*Step, 0, len(e.Run.Steps))
	for _, step := range earlier {
		delete(s.byPath, step.Path)
	}
	for _, declared := range e.Run.Steps {
		step := s.ensure(Child("", declared.Name))
		step.Kind, step.Line = declared.Kind, declared.Line
	}
	// A resumed run reports every step again, but not what ran inside one that it reuses.
	for _, old := range earlier {
		if step := s.byPath[old.Path]; step != nil {
			step.Usage, step.Children, step.Started = old.Usage, old.Children, old.Started
			for _, child := range step.Children {
				child.Parent = step
			}
		}
	}
}

// Moved reports whether the event ends an item that was reused from another place in its list.
func (e *Event) Moved() bool { return e.Type == StepFinished && e.Reused && e.Reason != "" }

func (s *State) finish(e *Event) {
	step := s.ensure(e.Path)
	step.Status, step.DurationMS, step.Attempts = e.Status, e.DurationMS, e.Attempt
	step.Output, step.Error, step.Reason = e.Output, e.Error, e.Reason
	step.Handled, step.Reused, step.Chosen, step.Label = e.Handled, e.Reused, e.Chosen, cmp.Or(e.Label, step.Label)
	if !s.Brief {
		if e.Moved() { // the steps at its new path were another's
			s.forget(step.Children)
			step.Children = nil
		}
		return
	}
	if e.Status != Succeeded && e.Status != Skipped {
		if !s.Run.Batch || step.Parent != nil {
			return
		}
		s.troubled++
		if s.troubled <= briefLimit {
			return
		}
	}
	s.forget(step.Children)
	step.Children = nil
	if step.Parent != nil || s.Run.Batch {
		s.Drop(step)
	}
}

// Drop takes a step out of the state, with all that is inside it.
func (s *State) Drop(step *Step) {
	s.forget(step.Children)
	siblings := &s.Steps
	if step.Parent != nil {
		siblings = &step.Parent.Children
	}
	delete(s.byPath, step.Path)
	// Searched from the end, where running work is: failures gather at the front.
	for i, sibling := range slices.Backward(*siblings) {
		if sibling == step {
			*siblings = slices.Delete(*siblings, i, i+1)
			break
		}
	}
}

// shorten drops the items that an earlier attempt had past the end of a step's list.
func (s *State) shorten(step *Step, items int) {
	step.Children = slices.DeleteFunc(step.Children, func(child *Step) bool {
		index, err := strconv.Atoi(strings.Trim(child.Path[len(step.Path):], "[]"))
		if err != nil || index < items {
			return false
		}
		s.forget([]*Step{child})
		return true
	})
}

func (s *State) annotate(e *Event) {
	count := Count{e.Done, e.Failed, e.Total}
	if e.Type == Progress && e.Path == "" {
		s.Progress = count
	}
	step := s.byPath[e.Path]
	if step == nil {
		return
	}
	switch e.Type {
	case Progress:
		step.Progress = count
		if e.Done == 0 {
			s.shorten(step, e.Total)
		}
	case Unhandled:
		step.Handled = false
	case AttemptSent, AttemptTaken:
		step.Latest = e.Whereabouts()
	case Log, Waiting:
		step.Latest = e.Text
	case ToolCall:
		step.Latest = e.Name + " " + e.Text
	case StepRetrying:
		step.Latest = "retrying: " + e.Error
	}
}

// Whereabouts describes an AttemptSent or an AttemptTaken.
func (e *Event) Whereabouts() string {
	if e.Type == AttemptSent {
		return "queued for a worker with the label " + e.Text
	}
	return "running on " + e.Name
}
