package terminal

import (
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/fatih/color"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
)

const (
	framePause = 100 * time.Millisecond
	flushPause = 20 * time.Millisecond // how long a plain line may wait for others to share its write
	flushSize  = 32 << 10
	heldSize   = 4 << 20 // how much output may wait for a question to be answered
	recentKept = 64
)

// Options say how a run is shown.
type Options struct {
	Quiet  bool // only failures and warnings
	Getenv func(string) string
	// Recorded says that the run has a record, so that the summary can offer to go on with it.
	Recorded bool
	StateDir string // the --state-dir that such a command needs, if any
}

// View shows one run on stderr: live on a terminal, and as plain labelled lines anywhere else.
// An event only updates the state or a buffer; a timer does the writing.
type View struct {
	out     io.Writer
	options Options
	colours painter
	size    func() (columns, rows int) // nil unless the view is live

	mu       sync.Mutex
	state    event.State
	running  activities
	failures failures
	warnings warnings
	gates    []*event.Event       // approvals asked for and not yet decided
	rejected string               // the gate that was rejected last
	tally    map[event.Status]int // of the top level
	recent   []*event.Step        // the top-level steps that finished last
	screen
	prompt
}

// screen is what waits to be written, and what is on the terminal now.
type screen struct {
	pending []byte // whole lines, which go above the live frame
	frame   string
	timer   *time.Timer
	closed  bool
}

// NewView returns a view that writes to stderr.
func NewView(stderr io.Writer, options Options) *View {
	if options.Getenv == nil {
		options.Getenv = func(string) string { return "" }
	}
	v := &View{out: stderr, options: options, state: event.State{Brief: true}, tally: map[event.Status]int{}}
	v.running.byPath, v.failures.inside = map[string]*activity{}, map[string]bool{}
	v.turn = make(chan struct{}, 1)
	var moves bool
	moves, v.colours = abilities(stderr, options.Getenv)
	if moves && !options.Quiet {
		v.size = func() (int, int) { return windowSize(stderr.(*os.File)) }
	}
	return v
}

func (v *View) live() bool { return v.size != nil }

// Event shows one event. It is an event.Sink that never fails: a run goes on without its display.
func (v *View) Event(e *event.Event) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	step := v.track(e)
	switch {
	case e.Type == event.RunFinished:
		v.summarize()
		v.flush()
		return nil
	case e.Type == event.Warning:
		if v.warnings.add(e) {
			buried := v.warnings.buried
			v.printWarning(e.Path, e.Text)
			v.warnings.buried = buried // one warning does not bury another
		}
	case e.Type == event.Notice && !v.options.Quiet:
		v.printLines(v.label(e.Path), color.Reset, e.Text)
	case !v.live():
		v.narrate(e, step)
	}
	v.schedule()
	return nil
}

// track folds an event in, and returns the step that it is about, if the state has it.
func (v *View) track(e *event.Event) *event.Step {
	step := v.state.Step(e.Path)
	topLevel := step != nil && step.Parent == nil && !v.state.Run.Batch
	if topLevel {
		v.tally[step.Status]--
	}
	_ = v.state.Apply(e) // the fold never fails
	if topLevel {
		v.tally[step.Status]++
	}
	switch e.Type {
	case event.RunStarted:
		v.tally = map[event.Status]int{event.Pending: len(v.state.Steps)}
		v.running.root.meter = meter{since: e.Time, printed: e.Time}
	case event.StepStarted:
		a := v.running.at(e.Path)
		if a.started.IsZero() {
			a.started = e.Time
		}
		a.attempt, a.log, a.meter = e.Attempt, tail{}, meter{since: e.Time, printed: e.Time}
		a.label = e.Label
		a.say("")
		v.failures.drop(e.Path)
	case event.StepFinished:
		v.finish(e)
		if topLevel {
			v.recent = append(v.recent[max(0, len(v.recent)-recentKept):], step)
		}
	case event.Unhandled:
		v.failures.withdrawHandled(e.Path)
	default:
		v.follow(e)
	}
	return step
}

func (v *View) finish(e *event.Event) {
	var log tail
	var label string
	if a := v.running.byPath[e.Path]; a != nil {
		log, label = a.log, a.item()
		v.running.remove(a)
	}
	if e.Reused && event.IsItem(e.Path) {
		v.running.find(event.Parent(e.Path)).meter.reused++
	}
	if e.Status != event.Held {
		v.closeGate(e.Path)
	}
	switch e.Status {
	case event.Failed:
		v.failures.add(&failure{path: e.Path, label: label, message: head(e.Error, 16<<10), handled: e.Handled, log: log})
	case event.Succeeded:
		v.failures.drop(e.Path)
	}
}

// follow notes what running work says of itself.
func (v *View) follow(e *event.Event) {
	a := v.running.find(e.Path)
	if e.Code == event.RejectionStands {
		v.rejected = e.Path
	}
	switch e.Type {
	case event.Log:
		a.log.add(e.Text)
		// A progress bar draws over itself; only its last state is news.
		line := strings.TrimRight(e.Text, " \t\r")
		line = line[strings.LastIndexByte(line, '\r')+1:]
		if line != "" {
			a.say(line)
		}
	case event.Delta:
		if v.live() {
			a.hear(e.Text)
		}
	case event.ToolCall:
		a.say("→ " + e.Name + " " + head(e.Text, keptLine))
	case event.AttemptSent, event.AttemptTaken:
		a.say(e.Whereabouts())
	case event.Waiting:
		a.wait(waitingFor(e.Text), e)
	case event.StepRetrying:
		a.wait("retrying after: "+head(e.Error, keptLine), e)
	case event.Progress:
		if a.path == e.Path {
			a.meter.Count = event.Count{Done: e.Done, Failed: e.Failed, Total: e.Total}
		}
	case event.ApprovalAsked:
		a.say("waiting for approval")
		v.closeGate(e.Path)
		if len(v.gates) < keptFailures {
			v.gates = append(v.gates, e)
		}
	case event.ApprovalDecided:
		v.closeGate(e.Path)
		if !e.Decision.Approved {
			v.rejected = e.Path
		}
	}
}

func (v *View) closeGate(path string) {
	for i, gate := range v.gates {
		if gate.Path == path {
			v.gates = append(v.gates[:i], v.gates[i+1:]...)
			return
		}
	}
}

func waitingFor(what string) string {
	return wording.Join(": ", "waiting", what)
}

// println queues a line whose users' text is already clean.
func (v *View) println(line string) {
	v.warnings.buried = len(v.warnings.list)
	// Two harmless pieces can spell a command once they are joined.
	v.pending = append(append(v.pending, defuse(line)...), '\n')
}

// printLines queues each line of users' text after a prefix.
func (v *View) printLines(prefix string, c color.Attribute, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\r\n"), "\n") {
		v.println(prefix + v.colours.paint(c, strip(line, true)))
	}
}

// schedule sees to it that what is queued gets written. A run that ends first draws no frame.
func (v *View) schedule() {
	switch {
	case v.closed || len(v.pending) >= heldSize || len(v.pending) >= flushSize && !v.asking:
		v.flush()
	case v.timer != nil || v.asking:
	case v.live() && v.state.Status == event.Running:
		v.timer = time.AfterFunc(framePause, v.tick)
	case len(v.pending) > 0:
		v.timer = time.AfterFunc(flushPause, v.tick)
	}
}

func (v *View) tick() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.timer = nil
	if !v.asking {
		v.flush()
		v.schedule()
	}
}

// flush writes the queued lines, and below them the frame while there is one to show.
//
// The cursor rests on an empty line above the frame. A resized window may wrap the frame's lines
// again, but where the frame starts is still known; and an echoed ^C lands on that line.
func (v *View) flush() {
	frame := ""
	if v.live() && v.state.Status == event.Running && !v.closed && !v.asking {
		frame = v.draw(time.Now())
	}
	if len(v.pending) == 0 && frame == v.frame {
		return
	}
	text := v.pending
	if v.frame != "" && (len(text) > 0 || frame == "") {
		text = append([]byte("\r\x1b[J"), text...)
	}
	_, _ = v.out.Write(append(text, frame...))
	v.pending, v.frame = v.pending[:0], frame
}

// Close takes the live view off the screen and writes what is queued.
func (v *View) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closed = true
	if v.timer != nil {
		v.timer.Stop()
	}
	v.flush()
}
