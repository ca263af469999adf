package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

const anasToken, bensToken = "a-token-of-ana's-own", "a-token-of-ben's-own"

func withPeople(o *Options) { o.People = map[string]string{"ana": anasToken, "ben": bensToken} }

func TestOnlyAnApproverPassesAGate(t *testing.T) {
	s := newSite(t, "flow.yaml", strings.Replace(gatedFlow, "enabled: true", "enabled: true, approvers: [Ana]", 1), "open.yaml", gatedFlow).serve(withPeople)
	run := s.call(execute, `{"text": "news"}`).is(202).header.Get("Location")
	page := strings.TrimPrefix(run, "/api")
	s.call("GET "+run, "").is(200, "approvals.0.approvers.0", "Ana")
	s.call("GET "+page, "").has("--by Ana --state-dir " + filepath.Join(s.dir, "state")).lacks(`value="approve"`)
	for _, token := range []string{testToken, bensToken} {
		for _, verb := range []string{"/approve", "/reject"} {
			s.send("POST "+run+verb, `{"by": "Ana"}`, "Authorization", "Bearer "+token).is(403)
			s.send("POST "+run+verb, "", "Authorization", "Bearer "+token).is(403).has("BRAIDRUN_TOKEN_ANA")
		}
		s.send("POST "+page, "act=approve&by=Ana", "Content-Type", formType, "Authorization", "Bearer "+token).is(403)
	}
	s.send("POST "+run+"/approve", "", "Authorization", "Bearer "+anasToken).is(200, "status", "succeeded")
	s.call("GET "+page, "").has("approved by Ana")

	run = s.call("POST /api/workflows/open/execute", `{"text": "news"}`).is(202).header.Get("Location")
	s.call("POST "+run+"/reject", `{"by": "ben"}`).is(403)
	s.send("POST "+run+"/reject", "", "Authorization", "Bearer "+bensToken).is(200).has("rejected by ben")
}

func TestSigningOutEndsTheSession(t *testing.T) {
	site := newSite(t, "flow.yaml", everyTrigger)
	s := site.serve()
	cookie, other := cookieOf(s.signIn("")), cookieOf(s.signIn(""))
	s.send("POST /signout", "", "Cookie", cookie).is(303)
	s = site.serve()
	s.send("GET /", "", "Cookie", cookie).is(401)
	s.send("GET /", "", "Cookie", other).is(200)
	site.serve(func(o *Options) { o.Token = "another token" }).send("GET /", "", "Cookie", other).is(401)
}

func TestAGateIsAnnouncedAndExpiresOnTime(t *testing.T) {
	var mu sync.Mutex
	var messages []string
	channel := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		messages = append(messages, gjson.GetBytes(body, "text").Str)
	}))
	t.Cleanup(channel.Close)
	site := newSite(t, "flow.yaml", `
triggers: [{name: api, type: api}]
notifications: {team: {type: slack, url: "`+channel.URL+`"}}
workflow:
  - {step: first, manual_approval: {enabled: true, approval_message: "Ship it?", timeout: 2, notify: team}, function: return 1, on_failure: [{next: late}]}
  - {step: late, api: {url: "{{env:WORK}}/late"}}
  - {step: other, manual_approval: {enabled: true, approval_message: "And this?", notify: team}, function: return 1}
`)
	s := site.serve(func(o *Options) { o.URL = "https://flows.example/" })
	id := s.call(execute, "").is(202).get("run")
	must(t, s.stop())
	s = site.serve()
	s.untilCalled("late")
	s.untilStatus(id, "paused").is(200, "approvals.#.step", `["other"]`).has("the approval expired")
	mu.Lock()
	defer mu.Unlock()
	slices.Sort(messages)
	equal(t, "messages", len(messages), 2)
	equal(t, "the question", messages[1], "flow: other needs approval\nAnd this?\nhttps://flows.example/runs/"+id)
}

// withoutTerms makes a paused run's record like one of the first release, which recorded no approvers and no deadline.
func withoutTerms(t *testing.T, dir string) {
	journal := filepath.Join(dir, "journal.jsonl")
	text, err := os.ReadFile(journal)
	must(t, err)
	older := regexp.MustCompile(`,"terms":\{[^}]*\}`).ReplaceAll(text, nil)
	equal(t, "it had terms", len(older) < len(text), true)
	must(t, os.WriteFile(journal, older, 0o600))
}

func TestTheTermsHoldForAGateThatWasRecordedWithoutThem(t *testing.T) {
	site := newSite(t, "flow.yaml", `
triggers: [{name: api, type: api}]
workflow: [{step: pay, manual_approval: {enabled: true, approvers: [zed]}, set: {a: b}}]
`, "late.yaml", `
triggers: [{name: api, type: api}]
workflow: [{step: pay, manual_approval: {enabled: true, timeout: 2}, set: {a: b}}]
`)
	s := site.serve()
	listed, late := s.call(execute, "").is(202).get("run"), s.call("POST /api/workflows/late/execute", "").is(202).get("run")
	must(t, s.stop())
	for _, record := range site.records() {
		withoutTerms(t, record.Dir)
	}
	s = site.serve()
	s.call("POST /api/runs/"+listed+"/approve", `{"by": "zed"}`).is(409)
	s.call("POST /api/runs/"+listed+"/approve", `{"by": "zed"}`).is(403)
	s.untilStatus(late, "failed").has("the approval expired")
}
