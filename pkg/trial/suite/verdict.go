package suite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/llm"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/testfile"
)

// The ways in which a case fails.
const (
	codeNotStarted diag.Code = "not-started"
	codeUnexpected diag.Code = "unexpected"
	codeNoStub     diag.Code = "no-stub"
	codeUnused     diag.Code = "unused"
	codeMadeUp     diag.Code = "made-up"
	codeDrift      diag.Code = "drift"
)

// verdict holds one run against its case.
type verdict struct {
	*testCase
	*trace
	r        diag.Reporter
	script   *llm.Replies
	answered sync.Map // of the names under approve and reject that a gate has used
	madeUp   *madeUp
}

func (v *verdict) judge(unusedStubs []string) {
	v.madeUp = traceMadeUp(v.trace, v.script.MadeUp())
	v.checkRequests()
	v.checkReplies()
	// After any of those, the run is not the one that the case describes, and more would be noise.
	if len(*v.r.List) > 0 {
		return
	}
	v.checkMessages()
	rightEnd := v.checkStatus()
	v.checkSteps()
	v.checkInputs()
	for _, c := range v.Expect.That {
		v.checkCondition(c)
	}
	if rightEnd {
		v.checkFailures()
		v.checkUnused(unusedStubs)
	}
	*v.r.List = v.r.List.Sorted()
}

func (v *verdict) checkRequests() {
	for _, e := range v.requests {
		name := v.steps.around(e.Path).Name
		v.r.Errorf(v.Name.Pos, codeNoStub, "the step %s has no stub, and %s", name, e.Text).Fix("add it under stubs, as %s: {output: TEXT}", name)
	}
	*v.r.List = v.r.List.Sorted()
}

// checkMessages lets through the messages of a channel or a step that has a stub, and those that input expects.
func (v *verdict) checkMessages() {
	for _, e := range v.messages {
		_, stubbed := v.Stubs.Get(e.Name)
		_, expected := v.Expect.Input.Get(e.Name)
		if sender := v.finished[e.Path]; stubbed || expected || sender != nil && stoodIn(v.steps.around(e.Path), sender) {
			continue
		}
		v.r.Errorf(v.Name.Pos, codeNoStub, "the channel %s has no stub, and a test does not send the message %s", e.Name, quote(e.Output)).
			Fix("if the message is meant, add %s: {} under stubs", e.Name)
	}
}

// stoodIn reports whether a stub took the place of a step that has no steps inside it.
func stoodIn(n *plan.Node, ending *event.Event) bool {
	return ending.Stubs != "" && n != nil && len(n.Bodies) == 0 && n.Child == nil
}

func (v *verdict) repliesAt() diag.Pos {
	if v.Has("replies") {
		return v.KeyAt("replies")
	}
	return v.Name.Pos
}

func (v *verdict) checkReplies() {
	if err := v.script.Drifted(); err != nil {
		v.r.Errorf(v.repliesAt(), codeDrift, "%v", err)
	}
	for _, d := range v.madeUp.decisions() {
		v.r.Errorf(v.repliesAt(), codeMadeUp, "%s has no reply, and a made-up one would decide %s", d.call, d.what).Fix("add it under replies")
	}
}

func (v *verdict) checkStatus() bool {
	want, end, at := event.Status(cmp.Or(v.Expect.Status, string(event.Succeeded))), v.end, v.Name.Pos
	if v.Expect.Has("status") {
		at = v.Expect.At("status")
	}
	switch {
	case end.Status != want && end.Paused != nil:
		v.r.Errorf(at, codeUnexpected, "expected status %s, got %s at %s", want, end.Status, end.Paused.Step).Fix("name the step under approve or reject")
	case end.Status != want:
		v.r.Errorf(at, codeUnexpected, "expected status %s, got %s", want, wording.Join(": ", string(end.Status), cut(end.Error)))
	case !strings.Contains(end.Error, v.Expect.Error):
		v.r.Errorf(v.Expect.At("error"), codeUnexpected, "expected an error with %s, got %s", quote(v.Expect.Error), quote(end.Error))
	}
	return end.Status == want
}

func (v *verdict) checkSteps() {
	for _, name := range v.Expect.Ran {
		if endings := v.endings(name.Text); !slices.ContainsFunc(endings, v.ran) {
			v.r.Errorf(name.Pos, codeUnexpected, "expected %s to run, got %s", name.Text, fate(endings))
		}
	}
	for _, name := range v.Expect.Failed {
		if endings := v.endings(name.Text); !slices.ContainsFunc(endings, func(e *event.Event) bool { return e.Status == event.Failed }) {
			v.r.Errorf(name.Pos, codeUnexpected, "expected %s to fail, got %s", name.Text, fate(endings))
		}
	}
	for _, name := range v.Expect.Skipped {
		endings := v.endings(name.Text)
		if i := slices.IndexFunc(endings, v.began); i >= 0 {
			v.r.Errorf(name.Pos, codeUnexpected, "expected %s to be skipped, got %s", name.Text, fate(endings[i:]))
		} else if len(endings) == 0 && v.steps.picksItem(name.Text) {
			v.r.Errorf(name.Pos, codeUnexpected, "expected %s to be skipped, but the run has no such item", name.Text)
		}
	}
}

// fate says how the first of a step's endings went.
func fate(endings []*event.Event) string {
	if len(endings) == 0 {
		return "not reached"
	}
	return wording.Join(": ", string(endings[0].Status), cut(cmp.Or(endings[0].Error, endings[0].Reason)))
}

func (v *verdict) checkInputs() {
	for _, input := range v.Expect.Input {
		name, given := input.Key.Text, v.given(input.Key.Text)
		for _, want := range testfile.Texts(input.Value) {
			switch {
			case slices.ContainsFunc(given, func(text string) bool { return strings.Contains(v.madeUp.blank(text), want.Text) }):
			case len(given) == 0:
				v.r.Errorf(want.Pos, codeUnexpected, "expected %s in the input of %s, but it was given nothing", quote(want.Text), name)
			default:
				v.r.Errorf(want.Pos, codeUnexpected, "expected %s in the input of %s, got %s", quote(want.Text), name, quote(strings.Join(given, "\n")))
			}
		}
	}
}

// given returns each text that a step or a channel was given.
func (v *verdict) given(name string) (texts []string) {
	for _, e := range v.messages {
		if e.Name == name {
			texts = append(texts, e.Output)
		}
	}
	isStep := len(v.steps.matches(name)) == 1
	for _, e := range v.inputs {
		if isStep && v.steps.means(name, e.Path) {
			texts = append(texts, e.Text)
		}
	}
	if isStep && len(texts) == 0 { // these steps give out what they are given
		step := v.steps.matches(name)[0].node.Step
		for _, e := range v.endings(name) {
			if (step.Response != nil || step.Set != nil) && e.Status == event.Succeeded {
				texts = append(texts, e.Output)
			}
		}
	}
	return texts
}

func (v *verdict) checkUnused(stubs []string) {
	for _, unused := range v.script.Unused() {
		at, where := diag.Pos{Line: int32(unused.Line), Col: 1}, ""
		if unused.File != v.r.Source.Name {
			at, where = v.repliesAt(), fmt.Sprintf(" (%s:%d)", unused.File, unused.Line)
		}
		v.r.Errorf(at, codeUnused, "a reply for %s was never used%s", unused.Step, where).Fix("remove it, unless the step should have asked for it")
	}
	for _, stub := range v.Stubs {
		name := stub.Key.Text
		taken := len(v.steps.matches(name)) > 0 && !slices.Contains(stubs, name)
		if !taken && !slices.ContainsFunc(v.messages, func(e *event.Event) bool { return e.Name == name }) {
			v.r.Errorf(stub.Key.Pos, codeUnused, "the stub of %s was never used", name).Fix("remove it, unless the run should have come there")
		}
	}
	for _, name := range slices.Concat(v.Approve, v.Reject) {
		if _, asked := v.answered.Load(name); !asked {
			v.r.Errorf(name.Pos, codeUnused, "%s never asked for approval", name.Text).Fix("remove it, unless the run should have come there")
		}
	}
}

// reached returns the steps that the run began, stubbed ones included.
func (v *verdict) reached() (nodes []*plan.Node) {
	seen := map[*plan.Node]bool{}
	for path, e := range v.finished {
		if n := v.steps.around(path); n != nil && !seen[n] && v.began(e) {
			seen[n], nodes = true, append(nodes, n)
		}
	}
	return nodes
}

// shown is the most characters of a value in a failure. The record has all of it.
const shown = 400

func cut(text string) string {
	if short := fmt.Sprintf("%.*s", shown, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

func quote(text string) string { return fmt.Sprintf("%q", cut(text)) }
