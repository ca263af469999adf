package event

import (
	"strings"

	"braidrun/pkg/internal/jsontext"
)

// Result is the one JSON object that describes a run to a program.
type Result struct {
	Run        string            `json:"run"`
	Workflow   string            `json:"workflow"`
	Status     Status            `json:"status"`
	Output     string            `json:"output"`
	Error      string            `json:"error,omitempty"`
	Paused     *Pause            `json:"paused,omitempty"`
	Progress   *Count            `json:"progress,omitempty"` // of a batch
	Variables  map[string]string `json:"variables"`
	DurationMS int64             `json:"duration_ms"`
	Tokens     Tokens            `json:"tokens"`
	CostUSD    *float64          `json:"cost_usd"`
	Cache      *CacheResult      `json:"cache,omitempty"`
	Steps      StepResults       `json:"steps"`
}

// Tokens counts what models read and wrote.
type Tokens struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
}

// StepResult describes a top-level step in a Result.
type StepResult struct {
	Name       string   `json:"-"`
	Status     Status   `json:"status"`
	Output     string   `json:"output"`
	Error      string   `json:"error,omitempty"`
	Reason     string   `json:"reason,omitempty"`
	Attempts   int      `json:"attempts"`
	DurationMS int64    `json:"duration_ms"`
	Tokens     Tokens   `json:"tokens"`
	CostUSD    *float64 `json:"cost_usd"`
}

// StepResults is written as a JSON object keyed by name, in file order.
type StepResults []StepResult

// MarshalJSON keeps the file's order, which a map would lose.
func (steps StepResults) MarshalJSON() ([]byte, error) {
	members := make([]string, len(steps))
	for i, step := range steps {
		body, err := jsontext.Marshal(step)
		if err != nil {
			return nil, err
		}
		members[i] = jsontext.Quote(step.Name) + ":" + body
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// Result sums up the state.
func (s *State) Result() *Result {
	r := &Result{Run: s.Run.ID, Workflow: s.Run.Workflow, Status: s.Status, Variables: map[string]string{},
		Tokens: s.Usage.Tokens(), CostUSD: s.Usage.Cost(), Cache: s.Cache.Result()}
	if end := s.Finished; end != nil {
		r.Output, r.Error, r.Paused, r.DurationMS = end.Output, end.Error, end.Paused, end.DurationMS
		if end.Vars != nil {
			r.Variables = end.Vars
		}
	}
	if s.Run.Batch {
		r.Progress = &s.Progress
	}
	for _, declared := range s.Run.Steps {
		if step := s.Step(Child("", declared.Name)); step != nil {
			result := step.Result()
			result.Name = declared.Name
			r.Steps = append(r.Steps, result)
		}
	}
	return r
}

// Result sums up the step, but for its name.
func (s *Step) Result() StepResult {
	return StepResult{Status: s.Status, Output: s.Output, Error: s.Error, Reason: s.Reason, Attempts: s.Attempts,
		DurationMS: s.DurationMS, Tokens: s.Usage.Tokens(), CostUSD: s.Usage.Cost()}
}

// Tokens returns the counts that a result shows.
func (u Usage) Tokens() Tokens { return Tokens{u.Input, u.Output} }
