package workflow

import "braidrun/pkg/workflow/diag"

// Switch chooses the step of the first row that holds.
type Switch struct {
	Rows []*Row `key:"."`
}

// Row is one branch of a Switch.
type Row struct {
	Place
	Condition *Condition `key:"condition" doc:"When to take the row; a row with none is the else"`
	Next      Name       `key:"next" is:"required text" doc:"The step to choose"`
}

// Check reports rows that can never be taken.
func (s *Switch) Check(r diag.Reporter) {
	for i, row := range s.Rows {
		if i > 0 && !s.Rows[i-1].Has("condition") {
			r.Errorf(row.Pos, diag.Conflict, "this row comes after the else, so it is never taken").Fix("put the row with no condition last")
		}
	}
}

// Describe implements Kind.
func (s *Switch) Describe(u *Uses) {
	u.Waits = true
	for _, row := range s.Rows {
		u.Test(row.Condition)
		u.Routes = append(u.Routes, row.Next)
	}
}
