package terminal

import (
	"crypto/rand"
	"io"
	"os"
	"strings"
	"time"
)

// headStart is the lead that a line on stderr gets, since a runner reads the two streams apart.
const headStart = 250 * time.Millisecond

// PrintJSON writes whole lines of JSON to stdout, also while the view is live.
func (v *View) PrintJSON(stdout io.Writer, lines string) error {
	if !v.live() || !IsTerminal(stdout) {
		return WriteJSON(stdout, lines, v.options.Getenv)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.pending = append(v.pending, strip(lines, true)...)
	v.schedule()
	return nil
}

// WriteJSON writes whole lines of JSON to stdout, in a spelling that a CI runner takes for no command.
func WriteJSON(stdout io.Writer, lines string, getenv func(string) string) error {
	if underActions(getenv) {
		lines = defuseJSON(lines)
	}
	_, err := io.WriteString(stdout, lines)
	return err
}

// PrintResult writes users' text to stdout. A terminal gets it without escape sequences; a file or
// a pipe gets every byte.
//
// Under GitHub Actions a pipe may be the job's log or another program, and nothing tells which. So
// text that holds a workflow command goes out unchanged, after a line on stderr that turns commands
// off. They are turned on again only when both streams are one: across two pipes the runner could
// read that line before the text. It turns them on itself for the job's next step.
func PrintResult(stdout, stderr io.Writer, text string, getenv func(string) string) error {
	restore := ""
	if IsTerminal(stdout) {
		text = CleanLines(text)
	} else if underActions(getenv) && holdsCommand(text) {
		out, errs := describeFile(stdout), describeFile(stderr)
		token := rand.Text()
		switch {
		case out != nil && errs != nil && os.SameFile(out, errs):
			_, _ = io.WriteString(stderr, "::stop-commands::"+token+"\n")
			restore = "\n::" + token + "::\n"
		case out == nil || !out.Mode().IsRegular():
			_, _ = io.WriteString(stderr, "warning: the result holds a workflow command, so commands are off for the rest of "+
				"this job step; write it to a file with -o to keep them on\n::stop-commands::"+token+"\n")
			time.Sleep(headStart)
		}
	}
	_, err := io.WriteString(stdout, text)
	if restore != "" {
		_, _ = io.WriteString(stderr, restore)
	}
	return err
}

func holdsCommand(text string) bool {
	// The runner ends a line at a lone carriage return too.
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimPrefix(line, "\ufeff")
		if defuse(line) != line {
			return true
		}
	}
	return false
}

func describeFile(w io.Writer) os.FileInfo {
	if f, ok := w.(*os.File); ok {
		if info, err := f.Stat(); err == nil {
			return info
		}
	}
	return nil
}
