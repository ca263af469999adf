package server

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func saying(text string) string {
	return "triggers: [{name: api, type: api}]\nworkflow: [{step: say, function: 'return `" + text + "`'}]\n"
}

func TestReload(t *testing.T) {
	s := newSite(t, "flow.yaml", saying("one"))
	server := s.scheduler()
	look := func(name, text, want string) {
		t.Helper()
		s.write(name, text)
		server.catalog.reload()
		var got []string
		for _, trigger := range server.catalog.triggers() {
			j, err := server.accept(order{trigger: trigger})
			must(t, err)
			<-j.done
			got = append(got, j.state.Finished.Output)
		}
		equal(t, "after "+text, strings.Join(got, " "), want)
	}
	look("flow.yaml", saying("two"), "two")
	for _, broken := range []string{"", "workflow: [", strings.Replace(saying("x"), "triggers", "trigers", 1), saying("x") + "nonsense: 1",
		strings.Replace(saying("x"), "type: api", "type: apii", 1),
		strings.Replace(saying("x"), "type: api", "type: webhook, secret: '{{secret:UNSET}}'", 1)} {
		look("flow.yaml", broken, "two")
	}
	server.catalog.reload()
	equal(t, "complaints", strings.Count(s.logged(), "its last good version is served"), 6)

	look("flow.yaml", "triggers: [{name: api, type: api}]\nworkflow: [{step: call, sub_workflow: {path: lib/child.yaml, output_format: text}}]", "two")
	look("lib/child.yaml", "workflow: [{step: say, function: return 3}]", "3")
	look("lib/child.yaml", "workflow: [{step: say, function: return 4}]", "4")
	look("a.yaml", "name: flow\n"+saying("usurper"), "4")
	look("a.yaml", saying("new"), "new 4")
	look("state/runs/one/output/made.yaml", saying("made by a run"), "new 4")
	look("a.yaml", "workflow: [{step: say, function: return 5}]", "4")
	must(t, os.Remove(filepath.Join(s.dir, "flow.yaml")))
	look("notes.txt", "", "4")
	look("notes.txt", "", "")
}

func TestAServerReloadsByItself(t *testing.T) {
	s := newSite(t).serve()
	s.call(execute, "").is(404)
	s.write("flow.yaml", saying("one"))
	s.untilLogged("loaded")
	s.call(execute, "").is(200, "output", "one")
}

func TestDrain(t *testing.T) {
	s := newSite(t, "flow.yaml", heldFlow).serve(func(o *Options) { o.MaxRuns, o.Drain = 1, time.Hour })
	going := s.begin(`{"name": "hold"}`)
	queued := s.begin(`{"name": "a"}`)
	waiting := make(chan *reply)
	go func() { waiting <- s.call(execute, `{"name": "b"}`) }()
	s.until("three runs", func() bool { return len(s.records()) == 3 })
	go func() { _ = s.stop() }()
	s.untilLogged("stopping")
	last := (<-waiting).is(202, "status", "pending").get("run")
	s.call(execute, `{"name": "late"}`).is(503)
	s.call("GET /api/runs/"+going, "").is(200)
	s.release()
	must(t, s.stop())
	equal(t, "calls", s.called(), "hold")

	s.write("flow.yaml", saying("edited"))
	next := s.serve()
	for _, id := range []string{going, queued, last} {
		next.untilStatus(id, "succeeded")
	}
	equal(t, "calls of the workflow as it was accepted", len(s.called()), len("hold a b"))
}

func TestRecoveryOfRunsThatWereCutShort(t *testing.T) {
	const auto = "recovery: {auto_resume_on_restart: true, max_auto_resume_attempts: 2}\n"
	const work = `{step: work, idempotent: IDEM, api: {url: "{{env:WORK}}/hold"}}`
	for _, c := range []struct{ name, recovery, step, idempotent, calls, why string }{
		{"no recovery block", "", work, "true", "first hold", "does not set recovery.auto_resume_on_restart"},
		{"not idempotent", auto, work, "false", "first hold", "the step work is not marked idempotent"},
		{"idempotent", auto, work, "true", "first hold hold hold", "max_auto_resume_attempts is 2"},
		{"nested", auto, "{step: each, loop: {count: 1, steps: [" + work + "]}}", "true", "first hold hold hold", "max_auto_resume_attempts is 2"},
		{"nested and not idempotent", auto, "{step: each, loop: {count: 1, steps: [" + work + "]}}", "false", "first hold", "the step each[0]/work is not"},
	} {
		t.Run(c.name, func(t *testing.T) {
			site := newSite(t, "flow.yaml", c.recovery+"concurrency: {enabled: false}\ntriggers: [{name: api, type: api}]\nworkflow:\n"+
				"  - {step: first, api: {url: '{{env:WORK}}/first'}}\n  - "+strings.Replace(strings.Replace(c.step, "IDEM", c.idempotent, 1), ",", ", depends_on: [first],", 1))
			s := site.serve()
			s.begin("")
			for calls := "first hold"; strings.HasPrefix(c.calls, calls); calls += " hold" {
				s.untilCalled(calls)
				if err := s.stop(); !errors.Is(err, ErrCutShort) {
					t.Fatal(err)
				}
				s = site.serve()
			}
			s.untilLogged(c.why)
			equal(t, "calls", s.called(), c.calls)
		})
	}
}

func TestARunOfTheCommandLineIsLeftAlone(t *testing.T) {
	s := newSite(t, "flow.yaml", heldFlow)
	server := s.scheduler()
	run, err := server.Runner.Prepare(server.catalog.triggers()[0].request(map[string]string{"name": "a"}))
	must(t, err, run.Close())
	server.recoverRuns()
	s.untilIdle(server)
	equal(t, "calls", s.called(), "")
}
