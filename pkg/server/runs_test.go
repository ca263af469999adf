package server

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/llmtest"
	"braidrun/pkg/store"
)

// plant records runs of one event each, a second apart.
func (s *site) plant(first time.Time, ends ...event.Event) {
	for i, end := range ends {
		record, err := store.Create(filepath.Join(s.dir, "state"), fmt.Sprint("run", i, "x"))
		must(s.t, err)
		at := first.Add(time.Duration(i) * time.Second)
		end.Type, end.Time = event.RunFinished, at
		must(s.t, record.Append(&event.Event{Type: event.RunStarted, Time: at, Run: &event.Run{Workflow: cmp.Or(end.Name, "flow")}}),
			record.Append(&event.Event{Type: event.ModelCall, Time: at, Usage: &event.Usage{Input: 1, CostUSD: 0.25}}), record.Append(&end), record.Close())
	}
}

func TestEveryRunCanBeReached(t *testing.T) {
	site := newSite(t, "flow.yaml", everyTrigger)
	site.atNoon(0)
	failed := event.Event{Name: "nightly", Status: event.Failed, Cause: "fetch", Error: "fetch: no route to the shop"}
	site.plant(time.Date(2029, 12, 31, 23, 59, 59, 0, time.Local), append([]event.Event{failed}, slices.Repeat([]event.Event{{Status: event.Succeeded}}, 2*pageSize+4)...)...)
	s := site.serve()
	for _, query := range []string{"status=failed", "workflow=nightly", "q=n0x", "to=2029-12-31", "from=2029-12-31&to=2029-12-31"} {
		s.call("GET /runs?"+query, "").is(200).has("1 found", "<code>run0x</code>", "fetch: no route to the shop")
	}
	s.call("GET /runs?from=2030-01-01", "").has("104 found", `<dd id="spent">$26.00`)

	seen := 0
	for link := []string{"", "/runs"}; link != nil; {
		page := s.call("GET "+html.UnescapeString(link[1]), "").is(200).body
		seen += strings.Count(page, `<li id="run-`)
		link = regexp.MustCompile(`id="older" class="button" href="([^"]+)"`).FindStringSubmatch(page)
	}
	equal(t, "runs on all pages", seen, 2*pageSize+5)
	must(t, s.records()[2*pageSize+4].Remove())
	s.until("the pruned run to go", func() bool { return strings.Contains(s.call("GET /runs?status=failed", "").body, "0 found") })
}

func TestACappedRunGoesOnUnderAHigherCap(t *testing.T) {
	site := newSite(t, "flow.yaml", `
triggers: [{name: api, type: api}]
agents: {bot: {}}
workflow: [{step: a, agent: bot, input: one}, {step: b, agent: bot, input: "{{steps.a.output}}"}]
`)
	model := site.withModel(llmtest.Turn{Text: "words", Output: 1000, Times: -1})
	s := site.serve(func(o *Options) {
		o.Settings.Model, o.Settings.Prices, o.Settings.MaxCost = "openai/own", []string{"own=0,20"}, 0.01
	})
	id := s.call(execute, "").is(202, "paused.reason", "budget").get("run")
	s.call("GET /runs/"+id, "").has("braidrun resume " + id + " --max-cost 0.04 --state-dir " + filepath.Join(s.dir, "state"))
	s.call("POST /runs/"+id, "act=resume&max_cost=0.01", "Content-Type", formType).is(400)
	s.call("POST /runs/"+id, "act=resume&max_cost=0.04", "Content-Type", formType).is(303)
	s.untilStatus(id, "succeeded")
	equal(t, "calls", len(model.Requests()), 2)
	s.call("POST /runs/"+id, "act=resume", "Content-Type", formType).is(409)
}

func TestAManualTriggerNeverStopsTheServer(t *testing.T) {
	const manual = "triggers: [{name: m, type: manual, inputs: [output_dir]}]\n"
	s := newSite(t, "flow.yaml", everyTrigger, "a.yaml", "name: flow\n"+manual+"workflow: [{step: a, function: return 1}]",
		"needy.yaml", manual+"workflow: [{step: a, api: {url: '{{secret:UNSET}}'}}]", "plain.yaml", manual+"workflow: [{step: a, function: return 1}]").serve()
	s.call(execute, "").is(200)
	s.call("GET /run/needy", "").is(200).has("cannot be run here", "UNSET")
	s.call("POST /run/needy", "").is(409)
	s.send("POST /run/plain", "").is(401)
	s.call("POST /run/plain", "output_dir=elsewhere", "Content-Type", formType).is(400)
	s.call("POST /run/plain", "").is(303)
}

func TestOnlyFaultsAboutTriggersStopTheServer(t *testing.T) {
	const steps = "\nworkflow: [{step: a, function: return 1}]"
	for text, stops := range map[string]bool{
		"trigers: [{name: a, type: api}]" + steps:                        true,
		"triggers: api" + steps:                                          true,
		"triggers: [{name: a}]" + steps:                                  true,
		"workflow: [{step: a, function: return 1, triggers: []}]":        true,
		"workflow: [{step: a, depends_on: [trigger], function: return}]": false,
	} {
		t.Run(text, func(t *testing.T) {
			_, err := newSite(t, "flow.yaml", text).open()
			equal(t, "stops", err != nil, stops)
		})
	}
}

func TestADeadRunIsResumedFromItsPage(t *testing.T) {
	s := newSite(t, "flow.yaml", heldFlow).serve()
	id := s.call(execute, `{"name": "a"}`).is(200).get("run")
	journal := filepath.Join(s.records()[0].Dir, "journal.jsonl")
	text, err := os.ReadFile(journal)
	must(t, err)
	must(t, os.Truncate(journal, int64(bytes.Index(text, []byte(`"step_finished"`)))))
	s.call("GET /runs/"+id, "").has("dead", `value="resume"`)
	s.call("POST /runs/"+id, "act=resume", "Content-Type", formType).is(303)
	s.untilStatus(id, "succeeded")
	equal(t, "calls", s.called(), "a a")
}

func TestThePageAfterAnActTakesNoOtherAtOnce(t *testing.T) {
	s := newSite(t, "flow.yaml", gatedFlow).serve()
	id := s.call(execute, `{"text": "news"}`).is(202).get("run")
	made := regexp.MustCompile(`name="made" value="(\d+)"`).FindStringSubmatch(s.call("GET /runs/"+id+"?acted", "").body)[1]
	s.call("POST /runs/"+id, "act=approve&made="+made, "Content-Type", formType).is(303)
	at, err := strconv.ParseInt(made, 10, 64)
	must(t, err)
	if time.Since(time.UnixMilli(at)) > gesture {
		t.Skip("the machine is too busy to click twice as fast as a person")
	}
	s.call("GET /api/runs/"+id, "").is(200, "status", "paused")
}
