package proc

import (
	"fmt"
	"strings"
)

// LastWords keeps the end of a program's stderr, which is where it says why it failed.
type LastWords struct {
	text string
	cut  bool
}

func (l *LastWords) Write(data []byte) (int, error) {
	const size = 2000
	l.text += string(data)
	if len(l.text) > size {
		l.text, l.cut = l.text[len(l.text)-size:], true
	}
	return len(data), nil
}

// Explain adds the program's last words to err.
func (l *LastWords) Explain(err error) error {
	text := strings.TrimSpace(l.text)
	if l.cut { // half a line could hold half a secret, which masking would not know
		_, rest, _ := strings.Cut(text, "\n")
		text = "...\n" + rest
	}
	if text == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, text)
}
