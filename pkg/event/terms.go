package event

import (
	"strings"
	"time"
	"unicode"
)

// Terms say who may answer a gate, and until when. The zero value lets anyone, at any time.
type Terms struct {
	Approvers []string  `json:"approvers,omitempty"`
	Expires   time.Time `json:"expires,omitzero"`
}

// Admit reports whether someone may answer, and returns their name as the gate spells it.
func (t Terms) Admit(name string) (listed string, ok bool) {
	for _, approver := range t.Approvers {
		if NameKey(approver) == NameKey(name) {
			return approver, true
		}
	}
	return name, len(t.Approvers) == 0
}

// By returns the flag that a command needs in order to answer, if it needs one.
func (t Terms) By() []string {
	if len(t.Approvers) == 0 {
		return nil
	}
	return []string{"--by", t.Approvers[0]}
}

// NameKey spells a person's name as part of an environment variable's: ana@example.com is ANA_EXAMPLE_COM.
func NameKey(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToUpper(c)
		}
		return '_'
	}, name)
}
