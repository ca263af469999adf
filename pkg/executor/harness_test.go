package executor

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/internal/backoff"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/parser"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow/diag"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fakeSteps runs agent steps whose input is "DURATION WORD ...": it sleeps, fails if the word is
// "fail", and otherwise gives the rest, with every variable that it can see.
type fakeSteps struct {
	mu            sync.Mutex
	ran           []string
	running, most int
}

func (f *fakeSteps) Run(ctx context.Context, s *Scope) (string, error) {
	input, err := s.Render(s.Node.Step.Input)
	if err != nil {
		return "", err
	}
	f.mu.Lock()
	f.ran, f.running = append(f.ran, s.Path), f.running+1
	f.most = max(f.most, f.running)
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.running--
	}()
	pause, rest, _ := strings.Cut(input, " ")
	d, _ := time.ParseDuration(pause)
	if err := backoff.Sleep(ctx, d); err != nil {
		return "", err
	}
	if strings.HasPrefix(rest, "fail") {
		return "", errors.New("broken")
	}
	all := s.Variables()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if value, _ := s.Var(name); value != all[name] {
			return "", fmt.Errorf("%s is both %q and %q", name, value, all[name])
		}
		rest += " " + name + ":" + all[name]
	}
	return fmt.Sprintf("%.3s %x", rest, crc32.ChecksumIEEE([]byte(anyItem(rest)))), nil
}

func (*fakeSteps) Judge(context.Context, *Scope, string) (string, error) { return "", nil }
func (*fakeSteps) Notify(context.Context, *Scope, string, string) error  { return nil }
func (*fakeSteps) Unreadable(*Scope, string) error                       { return nil }
func (*fakeSteps) MadeUp(*plan.Node, string) (bool, bool)                { return false, false }
func (*fakeSteps) StartValue(_ *Scope, _, value string) string           { return value }
func (*fakeSteps) Builtin(*Scope, string) string                         { return "" }

func build(t testing.TB, text string) *plan.Plan {
	t.Helper()
	w, faults := parser.Parse(&diag.Source{Name: "flow.yaml", Text: "agents: {a: {preset: universal}}\n" + text})
	if w == nil {
		t.Fatalf("%v\n%s", faults, text)
	}
	p, more := plan.Build(w)
	faults = append(faults, more...)
	if faults.Fatal() {
		t.Fatalf("%v\n%s", faults, text)
	}
	return p
}

// trial is one run of a plan.
type trial struct {
	fakeSteps
	*Outcome
	state  event.State
	events []*event.Event
	took   time.Duration
}

func try(ctx context.Context, p *plan.Plan, jobs int, setUp ...func(*Executor)) *trial {
	tr := &trial{}
	keep := func(e *event.Event) error {
		tr.events = append(tr.events, e)
		return nil
	}
	x := &Executor{Steps: &tr.fakeSteps, Slots: make(Slots, jobs), LookupEnv: os.LookupEnv,
		Events: &event.Stream{Secrets: &secret.Set{}, Sinks: []event.Sink{tr.state.Apply, keep}}}
	x.Keys = &keys.Maker{Fingerprint: func(*plan.Node) string { return "" }, LookupEnv: x.LookupEnv, Secrets: x.Events.Secrets}
	for _, change := range setUp {
		change(x)
	}
	start := time.Now()
	tr.Outcome = x.Run(ctx, Start{Plan: p})
	tr.took = time.Since(start)
	if len(x.Slots) > 0 {
		panic("a slot was not given back")
	}
	return tr
}

// summary is all about a run that must not depend on timing.
func (tr *trial) summary(p *plan.Plan) string {
	text := fmt.Sprintf("%s %q %v\n", tr.Status, tr.Output, tr.Variables())
	for _, n := range p.Nodes {
		step := tr.state.Step(n.Name)
		text += fmt.Sprintf("%s %s %q %q %v\n", n.Name, step.Status, step.Output, step.Reason, step.Handled)
	}
	return text
}

// anyItem hides which item failed. The first to fail cancels the others, so that does depend on timing.
func anyItem(text string) string {
	return strings.NewReplacer("item 1", "item 0", "item 2", "item 0").Replace(text)
}

func (tr *trial) status(name string) event.Status { return tr.state.Step(name).Status }

func recordOf(events []*event.Event) func(*Executor) {
	record := &Record{}
	for _, e := range events {
		_ = record.Apply(e)
	}
	return func(x *Executor) { x.Record = record }
}
