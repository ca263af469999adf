package terminal

import (
	"context"
	"io"
	"strings"
)

// prompt is the state of Ask.
type prompt struct {
	turn   chan struct{} // full while a question is open
	asking bool          // nothing else is written meanwhile
	// reading is a read that outlived its question. A read cannot be stopped, so the next
	// question takes it over.
	reading chan answer
}

type answer struct {
	text string
	err  error
}

// Ask takes the live view off the screen, shows a question and returns the line typed, trimmed.
// Questions take turns.
func (v *View) Ask(ctx context.Context, in io.Reader, question string) (answer string, err error) {
	err = v.Insist(ctx, in, "", question, func(line string) bool {
		answer = line
		return true
	})
	return answer, err
}

// Insist is Ask with some text before the question, which is put again until accept takes the
// answer. No other question comes between, so a second try cannot answer the wrong one.
func (v *View) Insist(ctx context.Context, in io.Reader, before, question string, accept func(string) bool) error {
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
	case <-ctx.Done():
	}
	for ; ctx.Err() == nil; before = "" {
		if line, err := v.put(ctx, in, before+question); err != nil || accept(line) {
			return err
		}
	}
	return context.Cause(ctx)
}

func (v *View) put(ctx context.Context, in io.Reader, question string) (string, error) {
	// A line typed before this question was shown is no answer to it.
	if v.reading == nil || len(v.reading) > 0 {
		reading := make(chan answer, 1)
		v.reading = reading
		go func() { reading <- readLine(in) }()
	}
	v.setAsking(true, strings.TrimRight(CleanLines(question), " ")+" ")
	var got answer
	select {
	case got = <-v.reading:
		v.reading = nil
	case <-ctx.Done():
		got.err = context.Cause(ctx)
	}
	if got.err != nil {
		v.setAsking(false, "\n") // no Enter ended the line
	} else {
		v.setAsking(false, "")
	}
	return got.text, got.err
}

func (v *View) setAsking(asking bool, text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.asking = asking
	if asking {
		v.flush()
	}
	_, _ = io.WriteString(v.out, text)
	v.schedule()
}

// readLine reads byte by byte, to leave the next line for the next question.
func readLine(in io.Reader) answer {
	var line []byte
	for b := make([]byte, 1); ; line = append(line, b[0]) {
		if _, err := io.ReadFull(in, b); err != nil && len(line) == 0 {
			return answer{err: err}
		} else if err != nil || b[0] == '\n' {
			return answer{text: strings.TrimSpace(string(line))}
		}
	}
}
