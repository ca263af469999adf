package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/secret"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func events(t *testing.T, r Record) (all []*event.Event) {
	t.Helper()
	check(t, r.Read(func(e *event.Event) error { all = append(all, e); return nil }))
	return all
}

func begin(t testing.TB, stateDir, id string) *Run {
	t.Helper()
	run, err := Create(stateDir, id)
	check(t, err)
	check(t, run.Append(&event.Event{Type: event.RunStarted, Time: time.Now(), Run: &event.Run{ID: run.ID, Workflow: "flow"}}))
	return run
}

func finish(t testing.TB, run *Run) {
	t.Helper()
	check(t, run.Append(&event.Event{Type: event.ModelCall, Usage: &event.Usage{Input: 7, CostUSD: 0.5}}))
	check(t, run.Append(&event.Event{Type: event.RunFinished, Status: event.Succeeded, DurationMS: 12}))
	check(t, run.Close())
}

func TestValuesComeBackExactlyInAnotherFolder(t *testing.T) {
	const password = "correct horse battery"
	secrets := &secret.Set{}
	secrets.Add("PASSWORD", password)
	run := must(Create(t.TempDir(), "a"))
	moved := Record{ID: "a", Dir: filepath.Join(t.TempDir(), "somewhere else")}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"DIR/", "DIR ", run.Dir + "b", password, secret.Mask, ".", "\xff\x00", "é\n\"", "values/00", "\u2028"}
	text := func() string {
		var b strings.Builder
		for range random.IntN(8) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		if random.IntN(40) == 0 {
			b.WriteString(strings.Repeat("x", largeValue))
		}
		return b.String()
	}
	var want []*event.Event
	for range 500 {
		output, value := text(), text()
		in := func(dir string) *event.Event {
			return &event.Event{Type: event.StepFinished, Output: strings.ReplaceAll(output, "DIR", dir),
				Vars: map[string]string{"v": strings.ReplaceAll(value, "DIR", dir)}}
		}
		e := in(run.Dir)
		e.Mask(secrets)
		before := fmt.Sprint(*e)
		check(t, run.Append(e))
		if fmt.Sprint(*e) != before {
			t.Fatal("Append changed the event, which other sinks share")
		}
		want = append(want, in(moved.Dir))
	}
	check(t, run.Close())
	check(t, os.Rename(run.Dir, moved.Dir))
	got := events(t, moved)
	for i := range want {
		check(t, got[i].Unmask(secrets))
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("event %d: got %.200q, want %.200q", i, got[i].Output, want[i].Output)
		}
	}
}

func TestAJournalCutAnywhereOpensWithItsWholeLines(t *testing.T) {
	run := begin(t, t.TempDir(), "")
	finish(t, run)
	whole := must(os.ReadFile(run.journal()))
	for size := 0; size < len(whole); size += 7 {
		check(t, os.WriteFile(run.journal(), whole[:size], 0o600))
		again, err := run.Open()
		check(t, err)
		check(t, again.Append(&event.Event{Type: event.Log, Text: "more"}))
		again.stop()
		check(t, again.release())
		got, kept := events(t, run.Record), max(0, strings.Count(string(whole[:size]), "\n")-1)
		if len(got) != kept+1 || got[kept].Text != "more" {
			t.Fatalf("cut at %d: got %d events, want %d and the new one", size, len(got), kept)
		}
	}
}

func TestOneWriterAndTheStatusOfItsRun(t *testing.T) {
	run := begin(t, t.TempDir(), "")
	wantStatus := func(want event.Status) {
		t.Helper()
		if got := must(run.Summary()).Status; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	wantStatus(event.Running)
	if _, err := run.Open(); !errors.Is(err, ErrLive) {
		t.Fatalf("a second writer got %v", err)
	}
	check(t, run.Append(&event.Event{Type: event.ModelCall, Usage: &event.Usage{Input: 1}}))
	run.stop()
	check(t, run.file.Close()) // as the death of the process does
	wantStatus(Dead)
	finish(t, must(run.Open()))
	wantStatus(event.Succeeded)
	if s := must(run.Summary()); s.Usage.Input != 8 || s.Workflow != "flow" {
		t.Fatalf("the summary lost the first attempt: %+v", s)
	}
}

func TestJournalsThatCannotBeReadAreRefusedUntouched(t *testing.T) {
	const header = `{"braidrun_record":1}` + "\n"
	for text, want := range map[string]string{
		`{"braidrun_record":2}` + "\nanything\ntorn":                          "version 2",
		header + `{"braidrun_record":2,"summary":{"status":"paused"}}` + "\n": "upgrade braidrun",
		header + `{"type":"run_started"}` + "\n":                              ":2: the record is damaged",
		header + `{"type":"run_finished",` + "\n{}\n":                         ":2: the record is damaged",
		"a diary\n": "not the journal of a run",
	} {
		r := Record{ID: "a", Dir: t.TempDir()}
		check(t, os.WriteFile(r.journal(), []byte(text), 0o600))
		_, err := r.Open()
		wantError(t, err, want)
		wantError(t, r.Read(func(*event.Event) error { return nil }), want)
		if string(must(os.ReadFile(r.journal()))) != text {
			t.Errorf("%q was changed", text)
		}
	}
}

func TestAJournalSavedWithBOMAndCRLFReadsTheSame(t *testing.T) {
	run := begin(t, t.TempDir(), "")
	finish(t, run)
	want := events(t, run.Record)
	text := "\ufeff" + strings.ReplaceAll(string(must(os.ReadFile(run.journal()))), "\n", "\r\n")
	check(t, os.WriteFile(run.journal(), []byte(text), 0o600))
	if got := events(t, run.Record); !reflect.DeepEqual(got, want) || must(run.Summary()).Status != event.Succeeded {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestALostValueIsNeverTakenForTheRealOne(t *testing.T) {
	run := must(Create(t.TempDir(), ""))
	large := &event.Event{Type: event.StepFinished, Output: strings.Repeat("x", largeValue+1)}
	check(t, errors.Join(run.Append(large), run.Append(large), run.Close()))
	files := must(filepath.Glob(filepath.Join(run.Dir, valuesFolder, "*")))
	if len(files) != 1 {
		t.Fatalf("one value is in the files %v", files)
	}
	check(t, os.Truncate(files[0], 10))
	if e := events(t, run.Record)[0]; e.Type != event.Warning || !strings.Contains(e.Text, "missing or damaged") {
		t.Fatalf("got %s: %s", e.Type, e.Text)
	}
	again := must(run.Open())
	check(t, errors.Join(again.Append(large), again.Close()))
	if events(t, run.Record)[2].Output != large.Output {
		t.Fatal("recording the value again did not mend its file")
	}
}

func TestAValueCannotNameAFileOutsideTheRecord(t *testing.T) {
	r := Record{Dir: t.TempDir()}
	check(t, os.WriteFile(r.journal(), []byte(`{"braidrun_record":1}
{"type":"log","text":"values/../../other","stored":[{"field":"text","as":"file"}]}
`), 0o600))
	wantError(t, r.Read(func(*event.Event) error { return nil }), "not the name of a value")
}

func TestAnEndlessLogIsCutOnceAndSaysSo(t *testing.T) {
	var limit logLimit
	line := &event.Event{Type: event.Log, Path: "noisy", Text: strings.Repeat("y", 1<<20)}
	var kept []*event.Event
	for range 100 {
		if e := limit.admit(line); e != nil {
			kept = append(kept, e)
		}
	}
	if len(kept) != 32 || !strings.Contains(kept[31].Text, "not recorded") || !strings.Contains(limit.note, "noisy") {
		t.Fatalf("kept %d lines, with the note %q", len(kept), limit.note)
	}
	if other := (&event.Event{Type: event.Log, Path: "quiet", Text: "hello"}); limit.admit(other) != other {
		t.Fatal("another step's log was cut")
	}
}

func TestFindingRuns(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	_, err := Find(dir, "")
	wantError(t, err, "no run is recorded")
	for _, id := range []string{"night-2", "night", "night-10", "day"} {
		finish(t, begin(t, dir, id))
		time.Sleep(time.Millisecond) // for coarse clocks
	}
	check(t, os.Mkdir(filepath.Join(dir, "runs", "the-users-own"), 0o700))
	for ref, want := range map[string]string{"": "day", "d": "day", "night": "night", "night-1": "night-10"} {
		if got := must(Find(dir, ref)).ID; got != want {
			t.Errorf("%q: got %s, want %s", ref, got, want)
		}
	}
	for ref, want := range map[string]string{"nig": "3 run ids", "x": "no run", "../runs/day": "no run", "the-users": "no run"} {
		_, err := Find(dir, ref)
		wantError(t, err, want)
	}
	if _, err := Create(dir, "day"); !errors.Is(err, ErrExists) {
		t.Errorf("a used id gave %v", err)
	}
	for _, id := range []string{"..", "a/b", `a\b`, "-x", "a b", "é", strings.Repeat("a", 101)} {
		_, err := Create(dir, id)
		wantError(t, err, "cannot be a run id")
	}
	check(t, must(Find(dir, "night")).Remove())
	var ids []string
	for _, s := range must(List(dir)) {
		ids = append(ids, s.ID)
	}
	if want := []string{"day", "night-10", "night-2"}; !slices.Equal(ids, want) {
		t.Errorf("got %v, want %v", ids, want)
	}
}

func TestGitIgnoresOnlyFoldersThatWeMade(t *testing.T) {
	dir := t.TempDir()
	finish(t, begin(t, dir, ""))
	if _, err := os.Stat(filepath.Join(dir, ".gitignore")); err == nil {
		t.Error("the user's own folder is now ignored")
	}
	must(os.Stat(filepath.Join(dir, "runs", ".gitignore")))
}

func TestCancelReachesOnlyItsOwnRun(t *testing.T) {
	dir := t.TempDir()
	cancelled := make(chan string, 2)
	for _, id := range []string{"a", "b"} {
		run := begin(t, dir, id)
		defer run.Close()
		run.OnCancel(func() { cancelled <- id })
	}
	check(t, must(Get(dir, "b")).RequestCancel())
	if id := <-cancelled; id != "b" {
		t.Fatalf("%s was cancelled", id)
	}
}

func BenchmarkCreateAndClose(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		finish(b, begin(b, dir, ""))
	}
}

func BenchmarkAppend(b *testing.B) {
	run := begin(b, b.TempDir(), "")
	defer run.Close()
	e := &event.Event{Type: event.StepFinished, Path: "each[3]/one", Status: event.Succeeded, Output: "hello", Time: time.Now()}
	for b.Loop() {
		check(b, run.Append(e))
	}
}

func BenchmarkList10000(b *testing.B) {
	dir := b.TempDir()
	run := begin(b, dir, "first")
	finish(b, run)
	for i := range 9999 {
		check(b, os.CopyFS(filepath.Join(dir, runsFolder, fmt.Sprint(i)), os.DirFS(run.Dir)))
	}
	for b.Loop() {
		if n := len(must(List(dir))); n != 10000 {
			b.Fatal(n)
		}
	}
}
