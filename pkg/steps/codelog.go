package steps

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/secret"
)

const (
	tailSize   = 32 << 10 // bytes of stderr in which the cause of a failure is looked for
	tailLines  = 20       // lines of stdout that stand in for an empty log
	causeWidth = 300      // characters
)

// scriptLog passes a script's stderr on, and keeps its end to say why the script failed.
type scriptLog struct {
	to   io.WriteCloser
	tail []byte
	cut  bool
}

func (l *scriptLog) Write(p []byte) (int, error) {
	l.tail = append(l.tail, p...)
	if len(l.tail) > 2*tailSize {
		l.tail, l.cut = l.tail[:copy(l.tail, l.tail[len(l.tail)-tailSize:])], true
	}
	return l.to.Write(p)
}

// explain adds the script's last words to its exit code. If it wrote nothing to stderr, the end of
// its stdout goes in the log, as that is where test runners and linters report.
func (l *scriptLog) explain(exit error, s *executor.Scope, secrets *secret.Set, stdout string) error {
	text := secrets.Masked(string(l.tail))
	if l.cut { // the first line may hold the end of a secret, which masking cannot tell
		_, text, _ = strings.Cut(text, "\n")
	}
	if cause := lastWords(text); cause != "" {
		return fmt.Errorf("%w: %s", exit, cause)
	}
	stdout = strings.TrimSpace(secrets.Masked(stdout))
	if len(l.tail) == 0 && stdout != "" {
		lines := strings.Split(stdout[max(0, len(stdout)-tailSize):], "\n")
		s.Log(strings.Join(lines[max(0, len(lines)-tailLines):], "\n"))
	}
	return exit
}

// lastWords returns the last line that is not part of a stack trace or a quoted line of code.
func lastWords(log string) string {
	underlined := false
	for _, line := range slices.Backward(strings.FieldsFunc(log, func(r rune) bool { return r == '\n' || r == '\r' })) {
		if underlined || line[0] == ' ' || line[0] == '\t' || !strings.ContainsFunc(line, unicode.IsLetter) ||
			line == "stack traceback:" || strings.HasPrefix(line, "Node.js v") {
			underlined = strings.HasPrefix(strings.TrimSpace(line), "^")
			continue
		}
		if start := fmt.Sprintf("%.*s", causeWidth, line); len(start) < len(line) {
			return start + "…"
		}
		return line
	}
	return ""
}
