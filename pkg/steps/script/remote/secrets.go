package remote

import (
	"errors"
	"fmt"

	"braidrun/pkg/internal/secret"
)

// secrets are those of one machine.
type secrets struct {
	*secret.Set
	lookupEnv func(name string) (string, bool)
}

// restore puts this machine's secrets where the other one masked its own. A secret that differs
// between the two is refused, as the text would change on its way.
func (s secrets) restore(text string, marks []secret.Mark) (string, error) {
	for _, mark := range marks {
		value, _ := s.lookupEnv(mark.Name)
		s.Claim(mark, value)
		if s.Changed(mark) {
			return "", fmt.Errorf("a value holds the secret %s, which differs between the worker and the caller; give both the same", mark.Name)
		}
	}
	restored, err := s.Restore(text, marks)
	if missing, ok := errors.AsType[*secret.MissingError](err); ok {
		return "", fmt.Errorf("a value holds the secret %s, which is not set here; export it on both the worker and the caller, as secrets are never sent", missing.Name)
	}
	return restored, err
}
