package workflow

import (
	"math"

	"braidrun/pkg/workflow/diag"
)

// Loop runs nested steps many times.
type Loop struct {
	Place
	Over            Data       `key:"over" doc:"A list or a map, or text that gives one as JSON or as lines"`
	Count           Number     `key:"count" doc:"A number of rounds"`
	While           *Condition `key:"while" doc:"A condition, tested before each round"`
	ItemVariable    string     `key:"item_variable" is:"text" default:"current_item" doc:"Holds the item; rename it to reach it from an inner loop"`
	IndexVariable   string     `key:"index_variable" is:"text" default:"current_index" doc:"Holds the index, from 0"`
	MaxParallel     int        `key:"max_parallel" default:"1" min:"1" doc:"The most rounds at once. Above 1, each gets a copy of the variables"`
	MaxIterations   int        `key:"max_iterations" min:"1" doc:"Fail rather than run more rounds than this; 1000 for while unless set"`
	ContinueOnError bool       `key:"continue_on_error" doc:"Finish the other rounds when one fails; its result is then {\"error\": MESSAGE}"`
	Steps           []*Step    `key:"steps" is:"required" min:"1" doc:"The body"`
}

// Check reports a loop with no source of rounds, or with two.
func (l *Loop) Check(r diag.Reporter) {
	l.ExactlyOne(r, "over", "count", "while")
	l.Count.CheckWhole(r, "count", 0, math.MaxInt32)
	if l.While != nil && l.MaxParallel > 1 {
		r.Errorf(l.KeyAt("max_parallel"), diag.Conflict, "a while loop runs one round at a time").Fix("remove max_parallel")
	}
}

// Describe implements Kind.
func (l *Loop) Describe(u *Uses) {
	u.Waits, u.Isolated = true, l.MaxParallel > 1
	read := u.ReadList
	if u.Body.Iterate != nil { // then the step's items are those of iterate_over, and each has a list
		read = u.Read
	}
	read(l.Over.Templates()...)
	read(l.Count.Template)
	u.Test(l.While)
	u.Locals = append(u.Locals, l.ItemVariable, l.IndexVariable)
	u.Bodies = append(u.Bodies, l.Steps)
	u.Loops, u.Untyped = true, true
}
