package workflow

// Set sets variables.
type Set struct {
	Values Map[Data] `key:"."`
}

// Describe implements Kind.
func (s *Set) Describe(u *Uses) {
	u.Waits, u.Untyped = true, true
	for _, entry := range s.Values {
		u.Read(entry.Value.Templates()...)
		u.Write(entry.Key.Text)
	}
}
