// Package event defines what a run reports. Every view and record is a fold of these events.
//
// The JSON names are the record format: add to them, and never change what one means.
package event

import "time"

// Type says what happened.
type Type string

// The types, each with the fields that it sets besides Path.
const (
	RunStarted   Type = "run_started"   // Run; again at each resume
	RunFinished  Type = "run_finished"  // Status, Output, Error, Vars, Paused, Response, DurationMS, Cause
	StepStarted  Type = "step_started"  // Kind, Attempt
	StepInput    Type = "step_input"    // Text: the rendered prompt or request
	StepRetrying Type = "step_retrying" // Attempt (the failed one), Error, DurationMS (the pause)
	// StepFinished sets Status and, as they apply, Output, Error, Reason, Attempt, DurationMS,
	// Vars, Missed, Outputs, Chosen, Response, Hash, Token, Handled, Stopped and Reused.
	StepFinished Type = "step_finished"
	// Unhandled withdraws the Handled of a failure: its handlers turned out not to deal with it.
	Unhandled Type = "unhandled"
	Log       Type = "log"        // Text: one line
	Warning   Type = "warning"    // Text; the summary repeats it
	Notice    Type = "notice"     // Text; shown once, as it happens
	Waiting   Type = "waiting"    // Text (what for), DurationMS
	Progress  Type = "progress"   // Done, Failed, Total (0 if unknown)
	Delta     Type = "delta"      // Text: more of a model's reply; empty drops what came before. Never recorded
	ModelCall Type = "model_call" // Name (provider/model), Usage, DurationMS
	ToolCall  Type = "tool_call"  // Name, Text (the arguments), Output or Error, DurationMS
	// CacheHit takes the place of a ModelCall whose reply came from the cache: Name, and the Usage and
	// DurationMS that it saved.
	CacheHit Type = "cache_hit"
	// CallFinished records work inside a step that a resume must not repeat: Name, Hash, Output.
	CallFinished Type = "call_finished"
	// FileWritten says that a step changed a file that it was handed: Files has the new digest, and Hash the
	// one before. A resume does not take that for a change.
	FileWritten Type = "file_written"
	// Forget voids what is recorded at and below Path, so that a resume does it again. With
	// Name set to Inside, the approval of the step at Path stands.
	Forget Type = "forget"
	// Stdout gives, as Text, lines that a script has printed while it is still running. It skips some if they come fast.
	Stdout Type = "stdout"
	// SystemPrompt gives a Hash, and the Text too if no earlier event of this attempt has that Hash.
	SystemPrompt Type = "system_prompt"
	// AttemptSent says that a script is queued for a worker: Name (the attempt's id), Text (the label), Hash.
	AttemptSent Type = "attempt_sent"
	// AttemptTaken says that the worker called Name has started it.
	AttemptTaken Type = "attempt_taken"
	// ApprovalAsked shows a gate's message as Text, and its Terms; Hash identifies what was shown.
	ApprovalAsked Type = "approval_asked"
	// ApprovalDecided answers a gate: Decision, Hash.
	ApprovalDecided Type = "approval_decided"
)

// Inside is the Name of a Forget that voids only the work within a step.
const Inside = "inside"

// Status is the state of a step or a run.
type Status string

// The statuses. A run is Running, Succeeded, Failed, Paused or Cancelled.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Skipped   Status = "skipped"
	Blocked   Status = "blocked"
	Cancelled Status = "cancelled"
	Held      Status = "waiting" // the step paused the run
	Paused    Status = "paused"
)

// Event is one thing that happened.
type Event struct {
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	Type Type      `json:"type"`
	Code Code      `json:"code,omitempty"`
	Path string    `json:"path,omitempty"` // the step; see Child and Item. Empty for the run

	Run        *Run              `json:"run,omitempty"`
	Kind       string            `json:"kind,omitempty"`
	Name       string            `json:"name,omitempty"`
	Label      string            `json:"label,omitempty"` // the start of an item's value
	Status     Status            `json:"status,omitempty"`
	Attempt    int               `json:"attempt,omitempty"`
	DurationMS int64             `json:"duration_ms,omitempty"`
	Text       string            `json:"text,omitempty"`
	Output     string            `json:"output,omitempty"`
	Error      string            `json:"error,omitempty"`
	Reason     string            `json:"reason,omitempty"`
	Cause      string            `json:"cause,omitempty"` // the path of the first real failure
	Vars       map[string]string `json:"variables,omitempty"`
	Missed     map[string]string `json:"missed,omitempty"`  // by variable: why its extract left it with no value
	Outputs    map[string]string `json:"outputs,omitempty"` // further outputs, by what follows the step's name
	Chosen     []string          `json:"chosen,omitempty"`
	Response   *Response         `json:"response,omitempty"`
	Usage      *Usage            `json:"usage,omitempty"`
	Paused     *Pause            `json:"paused,omitempty"`
	Terms      Terms             `json:"terms,omitzero"`
	Decision   *Decision         `json:"decision,omitempty"`
	Done       int               `json:"done,omitempty"`
	Failed     int               `json:"failed,omitempty"`
	Total      int               `json:"total,omitempty"`
	// Pending lists, as spans of a first and a last number, the rows that a resumed batch had to run and did not start.
	Pending [][2]int `json:"pending,omitempty"`

	Hash  string `json:"hash,omitempty"`  // of the definition and all that went in
	Token string `json:"token,omitempty"` // tells this execution from any other of the same step
	// Files has the digests of the files that the work was handed, by name.
	Files map[string]string `json:"files,omitempty"`
	// Stubs is a digest of the run's stubs, if one stood in for the work or for a step inside it.
	Stubs   string `json:"stubs,omitempty"`
	Handled bool   `json:"handled,omitempty"`
	Stopped bool   `json:"stopped,omitempty"` // a stop action inside the step ended its workflow
	Reused  bool   `json:"reused,omitempty"`  // taken from the record, not run again

	Secrets []Secrets `json:"secrets,omitempty"`
}

// Run describes a run as it starts.
type Run struct {
	ID       string     `json:"id"`
	Workflow string     `json:"workflow"`
	File     string     `json:"file,omitempty"`
	Trigger  string     `json:"trigger,omitempty"`
	Steps    []Declared `json:"steps,omitempty"` // the top level, in file order
	Mock     bool       `json:"mock,omitempty"`
	Stubbed  []string   `json:"stubbed,omitempty"` // the steps that stubs stand in for
	Resumed  bool       `json:"resumed,omitempty"`
	Batch    bool       `json:"batch,omitempty"` // the steps run once a row, under Item("", row)
}

// Declared is a step before it runs.
type Declared struct {
	Name       string `json:"name"`
	Kind       string `json:"kind"`
	Line       int    `json:"line,omitempty"`
	Idempotent bool   `json:"idempotent,omitempty"`
	// After names the steps that it waits for, so that a record can be drawn without its workflow.
	After []string `json:"after,omitempty"`
}

// Response is what a response step gives besides its body.
type Response struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers,omitempty"`
}

// The reasons for a Pause.
const (
	ForApproval = "approval"
	ForBudget   = "budget"
	ForSample   = "sample"
	ForBound    = "bound"  // --until or --only left steps pending
	ForResume   = "resume" // an interrupted step waits for a resume to run it again
)

// Pause says why a run stopped short of its end. As an error, it pauses the step that returns it.
type Pause struct {
	Reason string `json:"reason"`
	Step   string `json:"step,omitempty"`
	Detail string `json:"-"`
}

func (p *Pause) Error() string {
	if p.Detail != "" {
		return p.Detail
	}
	return "paused for " + p.Reason
}

// Decision answers an approval gate.
type Decision struct {
	Approved bool   `json:"approved"`
	By       string `json:"by,omitempty"`
	Comment  string `json:"comment,omitempty"`
}

// ByFlag is the By of a Decision that --approve made.
const ByFlag = "--approve"
