package workflow

import "braidrun/pkg/workflow/diag"

// Wait pauses for a duration, which a reference may give.
type Wait struct{ Template }

// Set implements Scalar.
func (w *Wait) Set(text string, pos diag.Pos, r diag.Reporter) {
	w.Template.Set(text, pos, r)
	if !w.Static() {
		return
	}
	if d, err := ParseDuration(text); err != nil || d < 0 {
		r.Errorf(pos, diag.BadValue, "%q is not a time to wait", text).Fix(DurationHint)
	}
}

// Describe implements Kind.
func (w *Wait) Describe(u *Uses) {
	u.Waits = true
	u.Read(w.Template)
}
