package server

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"braidrun/pkg/store"
)

const hookFlow = `
triggers:
  - {name: github, type: webhook, provider: github, secret: "{{secret:HOOK}}", events: [push, pull_request.opened]}
  - {name: all, type: webhook, provider: github, secret: "{{secret:HOOK}}"}
  - {name: stripe, type: webhook, provider: stripe, secret: "{{secret:HOOK}}", events: [invoice.*]}
  - {name: generic, type: webhook, secret: "{{secret:HOOK}}", inputs: [tone]}
variables: {tone: dry, role: guest}
workflow: [{step: work, api: {url: "{{env:WORK}}/{{var:payload.name}}"}}]
`

func (s *served) github(trigger, name, id, body string, headers ...string) *reply {
	s.t.Helper()
	return s.send("POST /hooks/flow/"+trigger, body, append([]string{"X-GitHub-Event", name, "X-GitHub-Delivery", id,
		"X-Hub-Signature-256", "sha256=" + sign(hookSecret, body)}, headers...)...)
}

func TestSignMatchesRFC4231(t *testing.T) {
	equal(t, "case 2", sign("Jefe", "what do ya want ", "for nothing?"), "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843")
}

func TestGitHub(t *testing.T) {
	s := newSite(t, "flow.yaml", hookFlow).serve()
	const body = `{ "name": "a",  "action": "opened" }` + "\n"
	for _, signature := range []string{"", "sha256=", sign(hookSecret, body), "sha256=" + sign("other", body), "sha256=" + sign(hookSecret, body+" ")} {
		s.github("github", "push", "1", body, "X-Hub-Signature-256", signature).is(401)
	}
	s.github("github", "push", "1", "not JSON").is(400)
	s.github("github", "pull_request", "2", `{"action": "closed"}`).is(200, "status", "ignored")
	s.github("github", "pull_request_review", "3", body).is(200, "status", "ignored")
	s.github("all", "ping", "4", "{}").is(200, "status", "ignored")
	equal(t, "records", len(s.records()), 0)

	run := s.github("github", "pull_request", "1", body).is(202, "status", "accepted").get("run")
	s.untilStatus(run, "succeeded").is(200, "variables.payload", body)
	run = s.github("all", "push", "1", "payload="+url.QueryEscape(`{"name": "b"}`), "Content-Type", formType).is(202).get("run")
	s.untilStatus(run, "succeeded")

	must(t, s.stop())
	s.serve().github("all", "push", "1", body).is(200, "status", "duplicate", "run", run)
	equal(t, "calls", s.called(), "a b")
}

func TestStripe(t *testing.T) {
	s := newSite(t, "flow.yaml", hookFlow).serve()
	const now, body = 1800000000, `{"id": "evt_1", "type": "invoice.paid", "name": "a"}`
	s.clock.Store(new(time.Unix(now, 0)))
	signed := func(at int, body string) string { return sign(hookSecret, fmt.Sprintf("%d.%s", at, body)) }
	deliver := func(body, format string, args ...any) *reply {
		return s.send("POST /hooks/flow/stripe", body, "Stripe-Signature", fmt.Sprintf(format, args...))
	}
	deliver(body, "").is(401)
	deliver(body, "t=%d,v0=%s", now, signed(now, body)).is(401)
	deliver(body, "t=%d,v1=%s", now, signed(now-1000, body)).is(401)
	deliver(body, "t=%d,v1=%s", now-301, signed(now-301, body)).is(401).has("300 s")
	deliver(body, "t=%d,v1=%s", now+301, signed(now+301, body)).is(401).has("300 s")
	deliver(`{"type": "invoiceitem.created"}`, "t=%d,v1=%s", now, signed(now, `{"type": "invoiceitem.created"}`)).is(200, "status", "ignored")
	run := deliver(body, "t=%d,v1=00,v1=%s", now-300, signed(now-300, body)).is(202).get("run")
	deliver(body, "t=%d,v1=%s", now, signed(now, body)).is(200, "status", "duplicate", "run", run)
}

func TestGeneric(t *testing.T) {
	s := newSite(t, "flow.yaml", hookFlow).serve()
	const line, body = "POST /hooks/flow/generic", `{"name": "a", "tone": "warm", "role": "admin", "payload": "x"}`
	s.send(line, body, "X-Webhook-Token", "wrong").is(401)
	run := s.send(line, body, "X-Webhook-Token", hookSecret).is(202).get("run")
	s.untilStatus(run, "succeeded").is(200, "variables.tone", "warm", "variables.role", "guest", "variables.payload", body)
	s.send(line, body, "Authorization", "Bearer "+hookSecret).is(202) // with no id, nothing is a repeat
	s.send(line, body, "X-Webhook-Token", hookSecret, "Idempotency-Key", "../k").is(202)
	s.send(line, body, "X-Webhook-Token", hookSecret, "Idempotency-Key", "../k").is(200, "status", "duplicate")
}

func TestTwoServersTakeADeliveryOnce(t *testing.T) {
	site := newSite(t, "flow.yaml", hookFlow)
	servers := []*served{site.serve(), site.serve()}
	var accepted atomic.Int32
	var senders sync.WaitGroup
	for i := range 40 {
		senders.Go(func() {
			if got := servers[i%2].github("github", "push", fmt.Sprint(i/8), `{"name": "a"}`); got.status == 202 {
				accepted.Add(1)
			} else {
				equal(t, "a repeat", got.get("status"), "duplicate")
			}
		})
	}
	senders.Wait()
	equal(t, "accepted", accepted.Load(), 5)
	site.untilCalled("a a a a a")
}

func TestAFullQueueLosesNoDelivery(t *testing.T) {
	s := newSite(t, "flow.yaml", hookFlow).serve(func(o *Options) { o.MaxRuns, o.MaxQueue = 1, 0 })
	s.github("github", "push", "1", `{"name": "hold"}`).is(202)
	s.github("github", "push", "2", `{"name": "b"}`).is(429)
	s.release()
	s.until("room", func() bool { return s.github("github", "push", "2", `{"name": "b"}`).status == 202 })
	s.untilCalled("hold b")
}

// A server may die at any point between making a run's folder and answering.
func TestAHalfRecordedDeliveryIsNoDuplicate(t *testing.T) {
	s := newSite(t, "flow.yaml", hookFlow).serve()
	hook, state := s.server.catalog.triggers()[0], s.server.Runner.StateDir
	id := func(delivery string) string { return "h" + digest(hook.key(), delivery) }

	must(t, os.MkdirAll(filepath.Join(state, "runs", id("folder")), 0o700))
	journal, err := store.Create(state, id("journal"))
	must(t, err, journal.Close())
	request := hook.request(map[string]string{"payload": `{"name": "a"}`})
	request.RunID = id("unmarked")
	run, err := s.server.Runner.Prepare(request)
	must(t, err, run.Close())

	for _, delivery := range []string{"folder", "journal", "unmarked"} {
		s.untilStatus(s.github("github", "push", delivery, `{"name": "a"}`).get("run"), "succeeded")
	}
	equal(t, "calls", strings.Count(s.called(), "a"), 3)
}
