package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"braidrun/pkg/event"
)

// show feeds a view by hand, on a clock that only the test moves.
type show struct {
	*View
	text strings.Builder
	now  time.Time
}

func newShow(options Options, run event.Run, steps ...string) *show {
	s := &show{now: time.Unix(1e9, 0)}
	s.View = NewView(&s.text, options)
	run.ID, run.Workflow, run.File = "r1", "flow", "flow.yaml"
	for i, name := range steps {
		run.Steps = append(run.Steps, event.Declared{Name: name, Line: 10 + i})
	}
	s.send(event.Event{Type: event.RunStarted, Run: &run})
	return s
}

func (s *show) send(e event.Event) {
	e.Time = s.now
	_ = s.Event(&e)
}

func (s *show) start(paths ...string) {
	for _, path := range paths {
		s.send(event.Event{Type: event.StepStarted, Path: path, Attempt: 1})
	}
}

func (s *show) log(path, text string) { s.send(event.Event{Type: event.Log, Path: path, Text: text}) }

func (s *show) end(path string, status event.Status, why string) {
	e := event.Event{Type: event.StepFinished, Path: path, Status: status, Reason: why}
	if status == event.Failed {
		e.Error, e.Reason = why, ""
	}
	s.send(e)
}

func (s *show) finish(e event.Event) string {
	e.Type = event.RunFinished
	s.send(e)
	s.Close()
	return s.text.String()
}

func (s *show) frame(columns, rows int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.lines(s.now, columns, rows), "\n")
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func numbered(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("s", i))
	}
	return names
}

func TestFrameOfASmallRun(t *testing.T) {
	s := newShow(Options{}, event.Run{}, "取得", "each", "ask", "extra", "last")
	s.start("取得", "each", "each[1]", "each[1]/one", "each[2]", "each[2]/one", "ask")
	s.end("取得", event.Succeeded, "")
	s.end("extra", event.Skipped, "x is 1")
	s.log("each[1]/one", "10%\r\x1b[1m90%\r")
	s.send(event.Event{Type: event.ToolCall, Path: "each[2]/one", Name: "read", Text: "a.txt"})
	s.send(event.Event{Type: event.ModelCall, Path: "ask", Usage: &event.Usage{Input: 5, Unpriced: true}})
	s.now = s.now.Add(2 * time.Second)
	s.send(event.Event{Type: event.Progress, Path: "each", Done: 1, Total: 4})
	s.send(event.Event{Type: event.Waiting, Path: "ask", Text: "rate limit", DurationMS: 9000})
	expect(t, s.frame(79, 20), `
flow  2/5 done, 2 running, 2.0s, 5 tokens, cost unknown
✓ 取得         0ms
⠋ each        2.0s  1/4 done, 6s left
  ⠋ [1]/one   2.0s  90%
  ⠋ [2]/one   2.0s  → read a.txt
◷ ask         2.0s  5 tokens, cost unknown, 9s to go  waiting: rate limit
- extra             skipped: x is 1
· last`)
	s.Close()
}

func TestFrameOfABatch(t *testing.T) {
	s := newShow(Options{}, event.Run{Batch: true}, "one")
	s.start("[7]", "[7]/one", "[8]", "[8]/one")
	s.end("[7]/one", event.Failed, "boom")
	s.end("[7]", event.Failed, "boom")
	s.now = s.now.Add(10 * time.Second)
	s.send(event.Event{Type: event.ModelCall, Path: "[8]/one", Usage: &event.Usage{Input: 5, CostUSD: 1.5}})
	s.send(event.Event{Type: event.Progress, Done: 50, Failed: 1, Total: 100})
	expect(t, s.frame(79, 20), `
flow  ████░░░░░  50/100 done, 1 failed, 10s left, $1.50, 5.0/s, 10.0s
✗ row 7/one         boom
⠋ row 8/one  10.0s  5 tokens, $1.50`)
	s.Close()
}

func TestAnyFrameFitsAnyWindow(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 60 {
		var paths []string
		for i := range 1 + random.IntN(60) {
			paths = append(paths, fmt.Sprint(i, strings.Repeat("漢", random.IntN(30))))
		}
		s := newShow(Options{Quiet: true}, event.Run{}, paths...)
		for range 80 {
			path := paths[random.IntN(len(paths))]
			switch random.IntN(5) {
			case 0:
				s.end(path, []event.Status{event.Failed, event.Succeeded, event.Skipped}[random.IntN(3)], hostile(random))
			case 1:
				s.log(path, hostile(random))
			case 2:
				paths = append(paths, event.Child(event.Item(path, random.IntN(3)), "inner"))
				s.start(path, paths[len(paths)-1])
			default:
				s.start(path)
			}
			columns, rows := 1+random.IntN(100), 1+random.IntN(40)
			lines := strings.Split(s.frame(columns, rows), "\n")
			for _, line := range lines {
				if len(lines) > rows || width(line) > columns || strings.ContainsAny(line, "\x1b\r") {
					t.Fatalf("in %dx%d, %d lines with %q", columns, rows, len(lines), line)
				}
			}
		}
		s.Close()
	}
}

func TestSummaryEndsOnTheFirstRealFailure(t *testing.T) {
	s := newShow(Options{Recorded: true, StateDir: "my state"}, event.Run{Mock: true}, "each", "other", "after")
	s.start("each", "each[0]/one", "other")
	s.send(event.Event{Type: event.Warning, Path: "other", Text: "careful"})
	for i := range 12 {
		s.log("each[0]/one", fmt.Sprint("line ", i))
	}
	s.end("each[0]/one", event.Failed, "exit status 3")
	s.end("each", event.Failed, "item 0 failed")
	s.end("other", event.Cancelled, "each failed")
	s.end("after", event.Blocked, "each failed")
	_, got, _ := strings.Cut(s.finish(event.Event{Status: event.Failed, Cause: "each"}), "item 0 failed\n")
	want := `cancelled other: each failed
blocked after: each failed
warning: [other] careful
flow failed after 0ms: 1 failed, 1 blocked, 1 cancelled (run r1)
note: model answers were mocked; no model was called
to go on from here: braidrun resume r1 --state-dir 'my state'
[each[0]/one] the last 10 of 12 log lines:
`
	for i := 2; i < 12; i++ {
		want += fmt.Sprintln("[each[0]/one] | line", i)
	}
	expect(t, got, want+"error: step each[0]/one failed: exit status 3")
}

func TestSummaryGroupsThousands(t *testing.T) {
	names := numbered(3000)
	s := newShow(Options{}, event.Run{}, names...)
	for i, name := range names {
		s.end(name, event.Skipped, names[max(i-1, 1999)]+" was skipped")
	}
	got := s.finish(event.Event{Status: event.Succeeded})
	if !strings.HasPrefix(got, "skipped s0, s1, s2 and 1998 more: s1999 was skipped\n") ||
		!strings.Contains(got, "980 more steps did not run") || strings.Count(got, "\n") > 25 {
		t.Error(got)
	}
}

func TestQuietShowsOnlyFailuresAndWarnings(t *testing.T) {
	s := newShow(Options{Quiet: true}, event.Run{Mock: true}, "a")
	s.start("a")
	s.log("a", "chatter")
	s.send(event.Event{Type: event.Notice, Text: "news"})
	for i := range 3 {
		s.send(event.Event{Type: event.Warning, Path: event.Item("a", i), Text: "careful"})
	}
	s.end("a", event.Succeeded, "")
	expect(t, s.finish(event.Event{Status: event.Succeeded}), "warning: [a[0]] careful")
}

func TestPausedRunPrintsTheAnswer(t *testing.T) {
	s := newShow(Options{Quiet: true, Recorded: true}, event.Run{}, "each")
	s.send(event.Event{Type: event.ApprovalAsked, Path: "each[0]/gate", Text: "Ship it?"})
	s.end("each[0]/gate", event.Held, "")
	s.end("each", event.Held, "")
	expect(t, s.finish(event.Event{Status: event.Paused, Paused: &event.Pause{Reason: event.ForApproval, Step: "each[0]/gate"}}), `
flow paused after 0ms: 1 waiting (run r1)
[each[0]/gate] needs approval: Ship it?
to approve: braidrun approve r1 'each[0]/gate'
to reject: braidrun reject r1 'each[0]/gate'`)
}

func TestNoTextIssuesAWorkflowCommand(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 2000 {
		name := event.Child("", "x"+hostile(random))
		s := newShow(Options{}, event.Run{})
		s.start(name)
		for _, kind := range []event.Type{event.Log, event.Notice, event.Warning, event.Waiting, event.ToolCall} {
			s.send(event.Event{Type: kind, Path: []string{name, ""}[random.IntN(2)], Text: hostile(random)})
		}
		s.end(name, event.Failed, hostile(random))
		got := s.finish(event.Event{Status: event.Failed, Cause: name, Error: hostile(random)})
		for line := range strings.Lines(got) {
			if isCommand(line) || strings.ContainsAny(line, "\x1b\r\a") {
				t.Fatalf("%q", line)
			}
		}
	}
}

func actions(name string) string { return map[string]string{"GITHUB_ACTIONS": "true"}[name] }

func TestResultStaysExactUnderActions(t *testing.T) {
	for _, text := range []string{"a\r ::error::x\n", "a ##[error]x\n"} {
		var stdout, stderr strings.Builder
		if err := PrintResult(&stdout, &stderr, text, actions); err != nil {
			t.Fatal(err)
		}
		if _, token, _ := strings.Cut(stderr.String(), "\n::stop-commands::"); stdout.String() != text || len(token) < 20 {
			t.Errorf("stdout %q, stderr %q", &stdout, &stderr)
		}
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var stderr strings.Builder
	if err := errors.Join(PrintResult(io.Discard, &stderr, "std::a::b\n", actions), PrintResult(file, &stderr, "::a::b\n", actions),
		PrintResult(file, file, "::c::d\n", actions)); err != nil || stderr.Len() > 0 {
		t.Errorf("%v, stderr %q", err, &stderr)
	}
	data, _ := os.ReadFile(file.Name())
	token := strings.TrimPrefix(strings.Fields(string(data))[1], "::stop-commands::")
	expect(t, string(data), "::a::b\n::stop-commands::"+token+"\n::c::d\n\n::"+token+"::")
}

func TestAskTakesOverACancelledRead(t *testing.T) {
	in, typed := io.Pipe()
	shown, screen := io.Pipe()
	v := NewView(screen, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.ReadFull(shown, make([]byte, len("first? ")))
		cancel()
		_, _ = io.ReadFull(shown, make([]byte, len("\nsecond? ")))
		_, _ = io.WriteString(typed, " yes\r\n")
		_, _ = io.Copy(io.Discard, shown)
	}()
	defer screen.Close()
	if _, err := v.Ask(ctx, in, "first?"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if got, err := v.Ask(t.Context(), in, "\x1b[2Jsecond?"); got != "yes" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func BenchmarkFrame(b *testing.B) {
	for _, n := range []int{500, 50000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			s := newShow(Options{Quiet: true}, event.Run{}, numbered(n)...)
			s.start(numbered(n)...)
			for b.Loop() {
				s.frame(120, 40)
			}
		})
	}
}

func BenchmarkPlainLogLine(b *testing.B) {
	v := NewView(io.Discard, Options{})
	defer v.Close()
	for e := (&event.Event{Type: event.Log, Path: "build", Text: "compiling one of very many files"}); b.Loop(); {
		_ = v.Event(e)
	}
}
