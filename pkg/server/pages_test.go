package server

import (
	"net/url"
	"strings"
	"testing"

	"braidrun/pkg/llm/llmtest"
)

// withModel gives the site's agents a scripted model.
func (s *site) withModel(turns ...llmtest.Turn) *llmtest.Server {
	model := llmtest.New(turns...)
	s.t.Cleanup(model.Close)
	s.env = append(s.env, "OPENAI_BASE_URL="+model.URL, "OPENAI_API_KEY=a-key-for-the-tests")
	return model
}

func TestAPublicFormShowsOnlyItsResult(t *testing.T) {
	s := newSite(t, "flow.yaml", `
triggers: [{name: form, type: form, public: true, inputs: [text]}, {name: staff, type: form, inputs: [text]}]
variables: {text: , rule: inner detail}
workflow:
  - {step: check, function: "if (<variable.text> === 'fail') throw new Error(<variable.rule>); return <variable.rule>"}
  - {step: show, depends_on: [check], function: "return <variable.text>"}
`).serve()
	submit := func(body string) *reply { return s.send("POST /form/flow", body, "Content-Type", formType) }
	result := func(text, wanted string) (link string, page *reply) {
		link = submit("text=" + url.QueryEscape(text)).is(303).header.Get("Location")
		s.until(wanted, func() bool {
			page = s.send("GET "+link, "")
			return strings.Contains(page.body, wanted)
		})
		return link, page.is(200).lacks("inner detail", "/runs", "<script>window", "\r")
	}
	link, _ := result(hostile+"\r\nb", "&lt;script&gt;")
	s.send("GET "+strings.Replace(link, "key=", "key=0", 1), "").is(404)
	link, _ = result("fail", "This did not work.")
	s.call("GET "+link, "").is(200).has("inner detail", "/runs/")

	submit("text=").is(400).has("is required", "<form")
	submit("text=kept&rule=mine").is(400).has("is not an input", "kept</textarea>")
	s.send("GET /form/flow?trigger=staff", "").is(401)
	equal(t, "JSON", s.send("POST /form/flow", `{"text": "a"}`, "Content-Type", jsonType).is(200).body, `{"status":"succeeded","output":"a"}`+"\n")
	s.send("POST /form/flow", `{"text": "fail"}`, "Content-Type", jsonType).is(500).lacks("inner detail")
}

func TestStrangersGetHalfTheQueue(t *testing.T) {
	s := newSite(t, "flow.yaml", strings.Replace(heldFlow, "]}]", "]}, {name: form, type: form, public: true}]", 1)).
		serve(func(o *Options) { o.MaxRuns, o.MaxQueue = 1, 2 })
	s.begin(`{"name": "hold"}`)
	s.begin(`{"name": "a"}`)
	s.send("POST /form/flow", "").is(429)
	s.begin(`{"name": "b"}`)
}

func (s *served) say(conversation, message string, headers ...string) *reply {
	s.t.Helper()
	return s.send("POST /chat/flow?conversation="+conversation, `{"message": "`+message+`"}`, append([]string{"Content-Type", jsonType}, headers...)...)
}

func TestChatHistory(t *testing.T) {
	s := newSite(t, "flow.yaml", `
triggers: [{name: chat, type: chat, public: true}]
workflow:
  - {step: work, api: {url: "{{env:WORK}}/{{var:message}}"}}
  - step: answer
    depends_on: [work]
    function: "if (<variable.message> === 'fail') throw 1; return <variable.history>.map(m => m.role[0] + m.content).join() + '!'"
`).serve()
	id := s.say("", "a").is(200, "output", "!", "run", "").get("conversation")
	s.say(id, "fail").is(500, "status", "failed", "error", "")
	s.say("", "b").is(200, "output", "!")
	s.send("POST /chat/flow", `{"message": "a", "history": []}`, "Content-Type", jsonType).is(400).has("is not an input")
	s.say(id, " ").is(400)
	s.say("short", "a").is(400)

	must(t, s.stop())
	s = s.serve()
	answered := make(chan *reply)
	go func() { answered <- s.say(id, "hold") }()
	s.untilCalled("a fail b hold")
	s.say(id, "impatient").is(409)
	s.release()
	(<-answered).is(200, "output", "ua,a!!")
	for _, record := range s.records() {
		must(t, record.Remove())
	}
	s.send("GET /chat/flow?conversation="+id, "", "Accept", jsonType).is(200, "turns.#.reply.status", `["succeeded","failed","succeeded"]`)
}

func TestOnlyTheResultIsStreamed(t *testing.T) {
	const draft = "{step: draft, agent: bot, input: '{{var:message}}'}"
	for name, c := range map[string]struct {
		steps    string
		streamed bool
	}{
		"last step":          {draft, true},
		"with a handler":     {"{step: draft, agent: bot, input: hi, on_failure: [{next: sorry}]}, {step: sorry, function: return 1}", true},
		"whole response":     {draft + ", {step: reply, response: {body: '{{steps.draft.output}}'}}", true},
		"two last steps":     {draft + ", {step: other, agent: bot, input: hi}", false},
		"one arm of two":     {"{step: pick, switch: [{condition: message == hi, next: draft}, {next: other}]}, " + draft + ", {step: other, agent: bot, input: hi}", true},
		"after a step":       {"{step: first, function: return 1}, {step: draft, agent: bot, input: '{{steps.first.output}}'}", true},
		"rewritten":          {draft + ", {step: reply, function: 'return <draft.content>.length'}", false},
		"another response":   {draft + ", {step: reply, response: {body: thanks}}", false},
		"checked on the way": {draft + ", {step: check, function: 'return <draft.content>.length'}, {step: reply, depends_on: [check], response: {body: '{{steps.draft.output}}'}}", false},
	} {
		t.Run(name, func(t *testing.T) {
			site := newSite(t, "flow.yaml", "triggers: [{name: chat, type: chat, public: true}]\nagents: {bot: {}}\nworkflow: ["+c.steps+"]")
			site.withModel(llmtest.Turn{Text: "some words", Times: -1})
			got := site.serve().say("", "hi", "Accept", streamType).is(200).has("event: result\n", `"status":"succeeded"`).lacks("step_started", "draft")
			equal(t, "streamed", strings.Contains(got.body, "event: delta\n"), c.streamed)
		})
	}
}
