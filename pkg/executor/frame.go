package executor

import (
	"context"
	"sync"
	"sync/atomic"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/plan"
)

// frame is one run of one list of steps: a workflow, or a round of a body.
type frame struct {
	x      *Executor
	plan   *plan.Plan
	path   string
	record *Record

	outer  *Scope // for a body: the scope that runs it
	caller *Scope // inside a sub-workflow: the step that called it
	origin string // the path of the outermost frame
	place  string // see Scope.Place
	site   keys.Site
	start  map[string]string // for a workflow: its start variables
	entry  plan.Entry

	// Steps read these while the scheduler goes on writing other entries.
	results  []atomic.Pointer[result]  // by Node.Index; nil until the step is settled
	versions []version                 // by Write.ID
	unsent   atomic.Pointer[Permanent] // the first message that could not be delivered
	viewing  sync.Mutex
	views    map[*plan.Node]view
	picks    sync.Map // see Earlier

	scheduler
}

// scheduler is the part of a frame that only its own goroutine touches.
type scheduler struct {
	ctx    context.Context // of ordinary steps; a halt ends it
	cancel context.CancelCauseFunc
	done   chan *Scope

	progress  []progress // by Node.Index
	undecided []*plan.Node
	working   plan.Queue // ready, and in need of a slot
	idling    plan.Queue // ready, and in need of none
	running   int
	held      []*Scope // the steps that paused

	failures []*failure
	halt     *halt
	// onErrorFired is set once error_handling.on_error has fired.
	onErrorFired bool
}

// progress is where an unsettled step stands.
type progress struct {
	waiting   int // edges from unsettled steps
	needed    int // edges to unsettled steps
	chosen    bool
	byOnError bool // on_error chose it
	prepared  *Scope
}

// result is how a step ended. It never changes once the step is settled.
type result struct {
	status event.Status
	output string
	err    error
	reason string
	effects
	token string // tells this execution from any other

	failure *failure // its own, if it failed
	taint   failures // the failures that block what follows it, its own included
	cleared failures // the failures that a handler before it has dealt with
	rescue  bool     // on_error chose it, or chose a step that it follows
}

// effects is what a step or a part of one leaves behind besides its output.
type effects struct {
	vars     map[string]variable
	outputs  map[string]string // by what follows the step's name
	routes   []string
	response *event.Response
	stopped  bool // a stop action inside it ended its workflow
}

func (f *frame) result(n *plan.Node) *result { return f.results[n.Index].Load() }

func (f *frame) pathOf(n *plan.Node) string { return event.Child(f.path, n.Name) }

// isWorkflow tells a workflow's own steps from a body.
func (f *frame) isWorkflow() bool { return f.plan.Outer == nil }
