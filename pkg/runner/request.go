package runner

import (
	"context"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/llm"
)

// Settings are the flags of a run. They are recorded, so that a resume keeps them.
type Settings struct {
	// Variables are recorded beside the rest, so that each is masked and restored on its own.
	Variables map[string]string `json:"-"`
	// VarFiles has the files that variables were read from, which a resume reads again.
	VarFiles map[string]string `json:"var_files,omitempty"`
	Trigger  string            `json:"trigger,omitempty"`
	EnvFiles []string          `json:"env_files,omitempty"`
	Jobs     int               `json:"jobs,omitempty"`
	FailFast bool              `json:"fail_fast,omitempty"`
	Strict   bool              `json:"strict,omitempty"`
	Allow    []string          `json:"allow,omitempty"`
	Approve  []string          `json:"-"` // gates that pass unasked, by name or path; for one command only
	// By is who answers gates in this command, and User is who does if no name is given.
	By, User string `json:"-"`
	// Served says that the variables come from a server's caller, who must not choose a file to read.
	Served bool `json:"served,omitempty"`
	// Uploaded names the variables that hold the path of a file that a caller sent, which the server chose.
	Uploaded []string `json:"uploaded,omitempty"`
	// Conversation names the served chat or form that the agents' sessions belong to.
	Conversation string `json:"conversation,omitempty"`
	// Test says that the run is a case of a test file, which sends nothing. Its replies are Request.Script.
	Test bool `json:"test,omitempty"`
	// Public says that a stranger started the run, so it spends from Runner.PublicBudget.
	Public bool `json:"public,omitempty"`

	// Until and Only name a top-level step, and hold for one command. With Until, that step runs and those
	// that it comes after; with Only, that step alone.
	Until string `json:"-"`
	Only  string `json:"-"`
	// Stubs stand in for steps, by name or path: see executor.Stubs. They are recorded beside the rest, masked.
	// Run.UnusedStubs tells which were never taken.
	Stubs map[string]Stub `json:"-"`

	Each     string   `json:"each,omitempty"` // the rows of a batch; "-" is stdin
	Sample   int      `json:"sample,omitempty"`
	Sheet    string   `json:"sheet,omitempty"`
	Map      []string `json:"map,omitempty"` // each is VARIABLE=COLUMN
	Encoding string   `json:"encoding,omitempty"`
	Hidden   []string `json:"hidden,omitempty"` // columns that the workflow is not given

	Model     string   `json:"model,omitempty"`
	Mock      bool     `json:"mock,omitempty"`
	Replies   string   `json:"replies,omitempty"`
	Send      bool     `json:"send,omitempty"` // a mocked run sends requests and messages all the same
	Record    string   `json:"record,omitempty"`
	Prices    []string `json:"prices,omitempty"`
	MaxCost   float64  `json:"max_cost,omitempty"`
	MaxTokens int64    `json:"max_tokens,omitempty"`
	// SpentElsewhere is what other runs have used of the same caps. It holds for one command.
	SpentElsewhere event.Usage `json:"-"`
	Cache          bool        `json:"cache,omitempty"`
	Repeat         int         `json:"repeat,omitempty"` // see llm.Caching
	// Withhold keeps back what a mocked run does, although the models are real.
	Withhold bool `json:"withhold,omitempty"`

	Workers   string        `json:"workers,omitempty"` // the address of their server
	Blobs     string        `json:"blobs,omitempty"`
	LostAfter time.Duration `json:"lost_after,omitempty"`

	// Output is the file that the caller writes the result to, as JSON if OutputJSON is set.
	Output     string `json:"output,omitempty"`
	OutputJSON bool   `json:"output_json,omitempty"`
}

func (s *Settings) mocked() bool { return s.Mock || s.Replies != "" }

// Request asks for a new run.
type Request struct {
	Workflow *Workflow
	Settings
	RunID    string // made up if empty
	NoRecord bool
	Script   *llm.Replies      // with Test
	Uploads  map[string]Upload // by the variable that gets its path
	People
}

// People are the ways to ask someone while a run goes on. Each is nil if there is no one to ask.
type People struct {
	Approver executor.Approver
	// Confirm asks whether an agent may have a permission.
	Confirm func(ctx context.Context, question string) (bool, error)
}
