package server

import (
	"strings"
	"sync"
	"testing"
	"time"

	"braidrun/pkg/llm/llmtest"
)

const chatFlow = `
triggers: [{name: chat, type: chat, public: true}, {name: form, type: form, public: true, inputs: [message]}]
agents: {bot: {}}
workflow: [{step: answer, agent: bot, input: "{{var:message}}"}]
`

func (s *served) post(headers ...string) *reply {
	s.t.Helper()
	return s.send("POST /form/flow", `{"message": "hi"}`, append([]string{"Content-Type", jsonType}, headers...)...)
}

// atNoon keeps a test from crossing midnight.
func (s *site) atNoon(later time.Duration) {
	s.clock.Store(new(time.Date(2030, 1, 1, 12, 0, 0, 0, time.Local).Add(later)))
}

func TestVisitorsAreLimitedAcrossRestarts(t *testing.T) {
	site := newSite(t, "flow.yaml", chatFlow)
	site.atNoon(0)
	limits := func(header string) func(*Options) {
		return func(o *Options) {
			o.Settings.Mock, o.Public = true, PublicLimits{Rate: 2, Runs: 5, AddressHeader: header}
		}
	}
	s := site.serve(limits(""))
	s.post().is(200)
	s.say("", "hi").is(200)
	must(t, s.stop())
	s = site.serve(limits(""))
	equal(t, "Retry-After", s.post("X-Forwarded-For", "192.0.2.1").is(429).has("try again in a minute").header.Get("Retry-After"), "60")
	s.send("POST /form/flow", "message=my+words", "Content-Type", formType).is(429).has("Sorry", "my words</textarea>")
	s.send("POST /chat/flow", "message=my+words", "Content-Type", formType).is(429).has("Sorry", "my words</textarea>")
	s.post("Authorization", "Bearer "+testToken).is(200)

	s = site.serve(limits("X-Forwarded-For"))
	s.post("X-Forwarded-For", "2001:db8::1").is(200)
	s.post("X-Forwarded-For", "2001:db8::2").is(200)
	s.post("X-Forwarded-For", "192.0.2.1, 2001:db8::3").is(429)
	site.atNoon(time.Minute)
	s.post().is(200)
	s.post("X-Forwarded-For", "192.0.2.9").is(429).has("come back tomorrow")
	site.atNoon(12 * time.Hour)
	s.post().is(200)
}

func TestThePublicBudgetHoldsAtAnyWidth(t *testing.T) {
	site := newSite(t, "flow.yaml", chatFlow)
	site.atNoon(0)
	model := site.withModel(llmtest.Turn{Text: "words", Output: 1000, Times: -1, Delay: 20 * time.Millisecond})
	budget := func(o *Options) {
		o.Settings.Model, o.Settings.Prices, o.Public = "openai/own", []string{"own=0,18"}, PublicLimits{Budget: 0.05}
	}
	s := site.serve(budget)
	var visitors sync.WaitGroup
	for range 40 {
		visitors.Go(func() { s.post() })
	}
	visitors.Wait()
	equal(t, "calls of $0.018 each", len(model.Requests()), 3)
	must(t, s.stop())
	s = site.serve(budget)
	s.post().is(429).has("limit for today")
	s.call("GET /runs", "").has("$0.05")
	s.post("Authorization", "Bearer "+testToken).is(200)
	site.atNoon(12 * time.Hour)
	s.post().is(200)
}

func TestABudgetThatCannotCountIsNeverSilent(t *testing.T) {
	site := newSite(t, "flow.yaml", chatFlow)
	site.withModel()
	_, err := site.open(func(o *Options) { o.Settings.Model, o.Public = "openai/unheard-of", PublicLimits{Budget: 5} })
	must(t, err)
	site.untilLogged("--public-budget cannot count")
	_, err = site.open(func(o *Options) {
		o.Settings.Model, o.Public = "openai/unheard-of", PublicLimits{Budget: 5, BudgetGiven: true}
	})
	equal(t, "refused", strings.Contains(describe(err), "--price"), true)
}

func TestASessionBelongsToItsConversation(t *testing.T) {
	for _, session := range []string{"session_id_strategy: per_agent", "session_id_strategy: fixed, session_id: all"} {
		t.Run(session, func(t *testing.T) {
			site := newSite(t, "flow.yaml", strings.Replace(chatFlow, "{bot: {}}", "{bot: {overrides: {"+session+"}}}", 1))
			model := site.withModel(llmtest.Turn{Text: "noted", Times: -1})
			s := site.serve()
			id := s.say("", "my card is 4111").is(200).get("conversation")
			s.say("", "hello").is(200)
			s.post().is(200)
			s.post().is(200)
			s.say(id, "again").is(200)
			var seen []string
			for _, request := range model.Requests() {
				seen = append(seen, request.Get(`messages.#(role=="user")#.content`).Raw)
			}
			equal(t, "prompts", strings.Join(seen, " "), `["my card is 4111"] ["hello"] ["hi"] ["hi"] ["my card is 4111","again"]`)
		})
	}
}

func TestWordsBeforeAToolCallAreNotStreamed(t *testing.T) {
	site := newSite(t, "flow.yaml", strings.Replace(chatFlow, "{bot: {}}", "{bot: {overrides: {tool_set: [file_system]}}}", 1))
	site.withModel(llmtest.Turn{Text: "private musing", Calls: []llmtest.Call{{Name: "list_directory"}}}, llmtest.Turn{Text: "the answer"})
	site.serve().say("", "hi", "Accept", streamType).is(200).has("the answer").lacks("private", "musing")
}

func TestAReplyThatNoOneWaitsForOutlivesItsRecord(t *testing.T) {
	site := newSite(t, "flow.yaml", `
triggers: [{name: chat, type: chat, public: true}]
workflow: [{step: a, manual_approval: {enabled: true}, function: "return 'got ' + <variable.message>"}]
`)
	site.env = append(site.env, "SHOP_TOKEN="+hookSecret)
	s := site.serve()
	id := s.say("", hookSecret).is(202).get("conversation")
	record := s.records()[0]
	s.call("POST /api/runs/"+record.ID+"/approve", "").is(200)
	must(t, record.Remove())
	s.send("GET /chat/flow?conversation="+id, "", "Accept", jsonType).is(200, "turns.0.reply.output", "got ***", "turns.0.message", "***")
}

func TestAReplyThatIsStoppedBeforeItsFirstWordIsPaidFor(t *testing.T) {
	site := newSite(t, "flow.yaml", chatFlow)
	site.atNoon(0)
	model := site.withModel(llmtest.Turn{Hang: true})
	s := site.serve(func(o *Options) {
		o.Settings.Model, o.Settings.Prices, o.Public = "openai/own", []string{"own=100,100"}, PublicLimits{Budget: 0.05}
	})
	chat := s.send("POST /chat/flow", "message="+strings.Repeat("word+", 1000), "Content-Type", formType, "X-Requested-With", "fetch").is(303).header.Get("Location")
	s.until("the call", func() bool { return len(model.Requests()) == 1 })
	s.send("POST "+chat+"&act=stop", "").is(303)
	s.post().is(429).has("limit for today")
}
