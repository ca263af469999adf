package workflow

import (
	"strings"

	"braidrun/pkg/workflow/diag"
)

// Evaluator has a model score a text.
type Evaluator struct {
	Agent   Name      `key:"agent" is:"required text" doc:"The agent that scores"`
	Input   Template  `key:"input" is:"required text" doc:"The text"`
	Metrics []*Metric `key:"metrics" is:"required" min:"1" doc:"What to score; each sets a variable"`
}

// Metric is one score.
type Metric struct {
	Place
	Name        Name    `key:"name" is:"required text" doc:"The metric, and its variable"`
	Description string  `key:"description" doc:"What it measures"`
	Min         float64 `key:"min" default:"0" doc:"The lowest score"`
	Max         float64 `key:"max" default:"10" doc:"The highest score"`
}

// Check reports metrics that a model could not tell apart, and empty ranges.
func (e *Evaluator) Check(r diag.Reporter) {
	Unique(r, "metric", e.Metrics, func(m *Metric) Name { return Name{strings.ToLower(m.Name.Text), m.Name.Pos} })
	for _, m := range e.Metrics {
		if m.Min >= m.Max {
			r.Errorf(m.At("max"), diag.Conflict, "max (%v) must be above min (%v)", m.Max, m.Min)
		}
	}
}

// Describe implements Kind.
func (e *Evaluator) Describe(u *Uses) {
	u.Call(e.Agent)
	u.Read(e.Input)
	for _, m := range e.Metrics {
		u.Write(m.Name.Text)
	}
}
