package workflow

// Fail fails its step with a message. It is for a gate: the workflow worked, and its answer is no.
type Fail struct{ Template }

// Describe implements Kind.
func (f *Fail) Describe(u *Uses) {
	u.Waits = true
	u.Read(f.Template)
}
