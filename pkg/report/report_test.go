package report

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/store"
)

// recorded returns the run that a list of events makes, 50 ms apart.
func recorded(t testing.TB, events ...event.Event) *Run {
	t.Helper()
	record, err := store.Create(t.TempDir(), "r1")
	if err != nil {
		t.Fatal(err)
	}
	for i, e := range events {
		e.Time = time.Unix(1_700_000_000, 0).Add(time.Duration(i) * 50 * time.Millisecond)
		err = errors.Join(err, record.Append(&e))
	}
	if err = errors.Join(err, record.Close()); err != nil {
		t.Fatal(err)
	}
	run, err := Load(record.Record)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func start(steps ...event.Declared) event.Event {
	return event.Event{Type: event.RunStarted, Run: &event.Run{ID: "r1", Workflow: "flow", Steps: steps}}
}

func began(path string) event.Event { return event.Event{Type: event.StepStarted, Path: path} }

func ended(path string, status event.Status) event.Event {
	return event.Event{Type: event.StepFinished, Path: path, Status: status}
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func (r *Run) page(w io.Writer) error { return r.WriteHTML(w, Frame{}) }

func (r *Run) step(path string) func(io.Writer) error {
	return func(w io.Writer) error { return r.WriteStep(w, r.State.Step(path)) }
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "\"'></title></pre><script>x</script>\x1b[2J\xff"
	path := event.Child("", text)
	run := recorded(t,
		event.Event{Type: event.RunStarted, Run: &event.Run{Workflow: text, File: text, Trigger: text, Steps: []event.Declared{{Name: text, Kind: text}}}},
		event.Event{Type: event.StepStarted, Path: path, Kind: text},
		event.Event{Type: event.Log, Path: path, Text: text},
		event.Event{Type: event.Warning, Path: path, Text: text},
		event.Event{Type: event.ToolCall, Path: path, Name: text, Text: text, Output: text},
		event.Event{Type: event.ApprovalAsked, Path: path, Text: text},
		event.Event{Type: event.StepFinished, Path: path, Status: event.Held, Output: text, Reason: text, Vars: map[string]string{text: text}},
		event.Event{Type: event.RunFinished, Status: event.Paused, Output: text, Error: text})
	page := written(t, run.page)
	if strings.Contains(page, "<script") || strings.Count(page, "&lt;script&gt;") < 12 {
		t.Errorf("the page runs or drops users' text:\n%s", page)
	}
	list := func(w io.Writer) error { return WriteList(w, []store.Summary{run.Summary}) }
	for _, write := range []func(io.Writer) error{run.WriteText, run.step(run.State.Steps[0].Path), list} {
		if got := written(t, write); strings.Contains(got, "\x1b") || !strings.Contains(got, "<script>") {
			t.Errorf("got %q", got)
		}
	}
}

func TestThePageSaysWhatItLeavesOutAndTheStepViewHasIt(t *testing.T) {
	events := []event.Event{start(event.Declared{Name: "each"}), began("each")}
	for i := range 300 {
		status := map[bool]event.Status{true: event.Failed, false: event.Succeeded}[i == 250]
		events = append(events, event.Event{Type: event.Log, Path: "each", Text: fmt.Sprint("line ", i, ".")}, ended(event.Item("each", i), status))
	}
	long := strings.Repeat("a", textLimit) + "middle" + strings.Repeat("a", textLimit)
	run := recorded(t, append(events, event.Event{Type: event.StepFinished, Path: "each", Status: event.Failed, Output: long})...)
	page, step := written(t, run.page), written(t, run.step("each"))
	for _, want := range []string{"the last 200 of 300 lines", "200 more are not on this page", "bytes are left out", "[250]"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	for _, want := range []string{"line 0.", "amiddlea", "[299]"} {
		if strings.Contains(page, want) || !strings.Contains(step, want) {
			t.Errorf("%q should be in the step's view only", want)
		}
	}
}

func TestAFailedItemIsFirstOpenAndLabelled(t *testing.T) {
	events := []event.Event{start(event.Declared{Name: "each"}), began("each")}
	for i := range 250 {
		path, status := event.Item("each", i), event.Cancelled // as the failure cancels those beside it
		if i == 230 {
			status = event.Failed
		}
		events = append(events, event.Event{Type: event.StepStarted, Path: path, Label: fmt.Sprint("city ", i)}, ended(path, status))
	}
	run := recorded(t, append(events, ended("each", event.Failed))...)
	_, items, _ := strings.Cut(written(t, run.page), `<div class="nested">`)
	if first, _, _ := strings.Cut(items, "</summary>"); !strings.Contains(first, `data-path="each[230]" class="failed" open`) || !strings.Contains(first, "city 230") {
		t.Errorf("the first item is %s", first)
	}
	if text := written(t, run.WriteText); !strings.Contains(text, "each[230] (city 230)") {
		t.Errorf("the overview lacks the item:\n%s", text)
	}
}

func TestRendered(t *testing.T) {
	for text, want := range map[string]string{
		"**a**\nb":                       "<p><strong>a</strong><br>\nb</p>",
		"| a |\n|-|\n| b |":              "<td>b</td>",
		"```go\na < b\n```":              `Copy</button><pre tabindex="0"><code class="language-go">a &lt; b`,
		"<script>\nx\n</script>":         "&lt;script&gt;\nx\n&lt;/script&gt;",
		"a <img src=x> <pre>":            "a &lt;img src=x&gt; &lt;pre&gt;",
		"![cat](https://site.example/c)": `<a href="https://site.example/c">image: cat</a>`,
		"[status]: ok":                   "<p>[status]: ok</p>",
		strings.Repeat("[a](", 9000):     "<code>[a]([a](",
		strings.Repeat("|a", 900) + "\n" + strings.Repeat("|-", 900) + strings.Repeat("\na", 900): "<code>|a|a",
		strings.Repeat("[ ", 30) + strings.Repeat("] ", 30):                                       "<code>[ [ [",
		"![a](javascript:x)":          "<a>image: a</a>",
		"[a](javascript:x)":           `<a href="">a</a>`,
		`{"id":12345678901234567890}`: "{\n  &#34;id&#34;: 12345678901234567890\n}",
	} {
		if got := string(Rendered(text)); !strings.Contains(got, want) {
			t.Errorf("%q gives %q, without %q", text, got, want)
		}
	}
}

func TestAResumedRunShowsOnlyWhatStillHolds(t *testing.T) {
	steps := []event.Declared{{Name: "kept"}, {Name: "each"}}
	run := recorded(t, start(steps...),
		began("kept"), ended("kept[0]", event.Succeeded), event.Event{Type: event.StepFinished, Path: "kept", Status: event.Succeeded, DurationMS: 1500},
		began("each"), event.Event{Type: event.Log, Path: "each", Text: "old"}, began("each[0]"), began("each[1]"),
		start(steps...), event.Event{Type: event.StepFinished, Path: "kept", Status: event.Succeeded, Reused: true},
		began("each"), began("each[0]"))
	kept, each := run.State.Steps[0], run.State.Steps[1]
	if len(kept.Children) != 1 || run.took(kept) != "1.5s" {
		t.Errorf("the reused step has %d items and took %q", len(kept.Children), run.took(kept))
	}
	if run.Status != store.Dead || each.Status != Interrupted || len(each.Children) != 1 {
		t.Errorf("the run is %s; its loop is %s with %d items", run.Status, each.Status, len(each.Children))
	}
	if got := written(t, run.step("each")); strings.Contains(got, "old") {
		t.Errorf("got the log of an earlier attempt:\n%s", got)
	}
}

func BenchmarkPageOf3000Steps(b *testing.B) {
	steps := []event.Declared{{Name: "s0"}}
	for i := 1; i < 3000; i++ {
		steps = append(steps, event.Declared{Name: fmt.Sprint("s", i), After: []string{fmt.Sprint("s", i/2), fmt.Sprint("s", i/3)}})
	}
	events := []event.Event{start(steps...)}
	for _, step := range steps {
		events = append(events, began(step.Name), ended(step.Name, event.Succeeded))
	}
	run := recorded(b, events...)
	for b.Loop() {
		if err := run.page(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
