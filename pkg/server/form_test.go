package server

import (
	"html"
	"io"
	"mime/multipart"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/llm/llmtest"
)

const orderFlow = `
description: Order a piece of writing.
triggers: [{name: form, type: form, inputs: [topic, tone, copies, urgent, brief]}]
module:
  inputs:
    - {name: topic, required: true, description: What it is about, example: Spring tides}
    - {name: tone, type: enum, allowed_values: [casual, formal], default: formal}
    - {name: copies, type: number, min: 1, max: 10, default: 2}
    - {name: urgent, type: boolean, default: true}
    - {name: brief, type: path}
variables: {topic: , tone: , copies: "", urgent: "", brief: ""}
variable_types: {brief: file}
workflow:
  - step: write
    function: |
      const all = [<variable.topic>, <variable.tone>, <variable.copies>, <variable.urgent>, <variable.brief_content>].join(" ");
      if (<variable.topic> === "fail") throw new Error(all);
      return all;
`

// submit posts a form as a browser does, and returns the page of its result.
func (s *served) submit(body, wanted string, headers ...string) (link string, page *reply) {
	s.t.Helper()
	link = s.call("POST /form/flow", body, append([]string{"Content-Type", formType}, headers...)...).is(303).header.Get("Location")
	s.until(wanted, func() bool {
		page = s.call("GET "+link, "")
		return strings.Contains(page.body, wanted)
	})
	return link, page
}

func TestFieldsFollowTheContract(t *testing.T) {
	s := newSite(t, "flow.yaml", orderFlow).serve()
	s.call("GET /form/flow", "").has(`<option value="formal" selected>`, `value="2"`, `min="1" max="10"`, " checked>", `type="file"`)
	s.call("POST /form/flow", "topic=&tone=rude&copies=11", "Content-Type", formType).is(400).has("is required", "must be one of", "at most 10", `value="11"`)
	s.submit("topic=a&tone=&copies=&urgent=false&urgent=true&brief=", "a formal 2 true")
	s.submit("topic=a&tone=casual&copies=3&urgent=false", "a casual 3 false")
}

func upload(t *testing.T, field, name string, more ...string) (body, contentType string) {
	var b strings.Builder
	form := multipart.NewWriter(&b)
	file, err := form.CreateFormFile(field, name)
	must(t, err)
	_, err = io.WriteString(file, "sent words")
	for pair := range slices.Chunk(more, 2) {
		must(t, form.WriteField(pair[0], pair[1]))
	}
	must(t, err, form.Close())
	return b.String(), form.FormDataContentType()
}

func TestAnUploadIsKeptWithItsRun(t *testing.T) {
	s := newSite(t, "flow.yaml", orderFlow, "private.txt", "private words").serve()
	for name, kept := range map[string]string{"Año 1.txt": "Año_1.txt", `..\..\private.txt`: "private.txt", "../../private.txt": "private.txt", "..": "file"} {
		body, contentType := upload(t, "brief", name, "topic", "a")
		s.submit(body, "true sent words", "Content-Type", contentType)
		data, err := os.ReadFile(filepath.Join(s.records()[0].Dir, "uploads", "brief", kept))
		must(t, err)
		equal(t, name, string(data), "sent words")
	}
	body, contentType := upload(t, "tone", "a.txt")
	s.call("POST /form/flow", body, "Content-Type", contentType).is(400).has("not an input that takes a file")
	s.call("POST /form/flow", body[:len(body)-20], "Content-Type", contentType).is(400)
	s.call("POST /form/flow", "topic=a&brief=private.txt", "Content-Type", formType).is(400).has("takes an uploaded file").lacks("private words")
	s.call("POST /form/flow", `{"topic": "a", "brief": "private.txt"}`, "Content-Type", jsonType).is(400)
	equal(t, "records", len(s.records()), 4)
}

func TestAResultOutlivesTheToken(t *testing.T) {
	site := newSite(t, "flow.yaml", strings.Replace(orderFlow, "type: form,", "type: form, public: true,", 1))
	link, _ := site.serve().submit("topic=tides", "tides formal")
	s := site.serve(func(o *Options) { o.Token = "made at the next start" })
	s.send("GET "+link, "").is(200).has("tides formal")
	s.send("GET "+link+"&again=1", "").is(200).has("tides</textarea>")
	must(t, s.records()[0].Remove())
	s.send("GET "+link, "").is(404).has("no longer kept", `href="/form/flow"`)
}

func TestTypedTextOutlastsASignInWithNoScripts(t *testing.T) {
	s := newSite(t, "flow.yaml", orderFlow).serve()
	s.send("POST /form/flow", "topic=a+long+text", "Content-Type", formType).is(401).has(`name="kept" value="topic=a&#43;long&#43;text"`)
	cookie := cookieOf(s.signIn("/form/flow&kept=" + url.QueryEscape("topic=a+long+text")))
	s.send("GET /form/flow", "", "Cookie", cookie).is(200).has("a long text</textarea>")
	equal(t, "records", len(s.records()), 0)
}

func TestEveryErrorPageIsInWordsWithAWayBack(t *testing.T) {
	s := newSite(t, "flow.yaml", everyTrigger).serve(func(o *Options) { o.MaxBody = 10 })
	for line, status := range map[string]int{"GET /nowhere": 404, "GET /runs/none": 404, "GET /signin": 405, "GET /api/workflows/flow/execute": 405,
		"GET /runs?from=yesterday": 400, "GET /chat/flow?conversation=a": 400, "POST /form/flow": 413} {
		s.call(line, "more than ten bytes", "Accept", "text/html").is(status).has(`id="refusal"`, `<a class="button" href="/`)
	}
	s.call("GET /", "", "Host", "other.example").is(403).has(`id="refusal"`)
	s.call("GET /api/nowhere", "").is(404).has(`{"error":`)
}

func TestAnAgentIsGivenAnUpload(t *testing.T) {
	site := newSite(t, "flow.yaml", `
triggers: [{name: form, type: form, public: true, inputs: [doc]}]
variables: {doc: }
variable_types: {doc: file}
agents: {bot: {overrides: {tool_set: [file_system]}}}
workflow: [{step: read, manual_approval: {enabled: true}, agent: bot, input: Read it, attachments: ["{{var:doc}}"]}]
`)
	site.withModel()
	s := site.serve()
	s.send("POST /form/flow", "doc=", "Content-Type", formType).is(400).has("is required")
	body, contentType := upload(t, "doc", "a.txt")
	s.send("POST /form/flow", body, "Content-Type", contentType).is(303)
	record := s.records()[0]
	s.untilStatus(record.ID, "paused")
	must(t, s.stop())

	path := filepath.Join(record.Dir, "uploads", "doc", "a.txt")
	model := site.withModel(llmtest.Turn{Calls: []llmtest.Call{{Name: "read_file", Arguments: `{"path": ` + jsontext.Quote(path) + `}`}}}, llmtest.Turn{Text: "read"})
	site.serve().call("POST /api/runs/"+record.ID+"/approve", "").is(200, "output", "read")
	for _, request := range model.Requests() {
		equal(t, "the file is in "+request.Last(), strings.Contains(request.Last(), "sent words"), true)
	}
}

func TestADoubleClickWithNoScriptsStartsOneRun(t *testing.T) {
	site := newSite(t, "flow.yaml", `
triggers: [{name: form, type: form, inputs: [message]}, {name: chat, type: chat}, {name: now, type: manual}]
variables: {message: ""}
workflow: [{step: a, set: {b: c}}]
`)
	site.atNoon(0)
	s := site.serve()
	for page, body := range map[string]string{"/form/flow": "message=a", "/chat/flow": "message=a", "/": ""} {
		action := func() string {
			return html.UnescapeString(regexp.MustCompile(`action="([^"]*page=[^"]*)"`).FindStringSubmatch(s.call("GET "+page, "").body)[1])
		}
		post := func(to string) string {
			return s.call("POST "+to, body, "Content-Type", formType).is(303).header.Get("Location")
		}
		site.atNoon(0)
		before, first := len(s.records()), action()
		equal(t, "where the second click leads", post(first), post(first))
		equal(t, "runs of a double click on "+page, len(s.records())-before, 1)
		post(action())
		equal(t, "with another loading of "+page, len(s.records())-before, 2)
		s.until("the runs to end", func() bool { return s.records()[0].Status == "succeeded" && s.records()[1].Status == "succeeded" })
		site.atNoon(echoWithin)
		post(first)
		equal(t, "after Back to "+page, len(s.records())-before, 3)
	}
}

func TestAResponseThatRefusesIsNoSuccess(t *testing.T) {
	s := newSite(t, "flow.yaml", `
triggers: [{name: form, type: form, public: true}, {name: chat, type: chat, public: true}]
workflow: [{step: a, response: {status: 422, body: We are sold out}}]
`).serve()
	s.send("POST /form/flow", "{}", "Content-Type", jsonType).is(422, "status", "failed", "output", "We are sold out")
	_, page := s.submit("", "We are sold out")
	page.has("note failed", "This did not work").lacks("<h2>Result")
	id := s.say("", "hi").is(422, "status", "failed", "output", "We are sold out").get("conversation")
	s.send("GET /chat/flow?conversation="+id, "").has("reply failed", "We are sold out")
	s.send("POST /chat/flow?act=retry&conversation="+id, "{}", "Content-Type", jsonType).is(422)
}

func TestAFileThatIsTooLargeCostsNoText(t *testing.T) {
	s := newSite(t, "flow.yaml", orderFlow).serve(func(o *Options) { o.MaxBody = 100 })
	body, contentType := upload(t, "brief", "a.txt", "topic", "my long text")
	s.call("POST /form/flow", body, "Content-Type", contentType).is(413).has("my long text</textarea>", "choose a smaller file")
	equal(t, "records", len(s.records()), 0)
}

func TestAVisitorIsToldWhyTheirFileCannotBeRead(t *testing.T) {
	for _, reader := range []string{`attachments: ["{{var:doc}}"], input: Read it`, `input: "{{var:doc_content}}"`} {
		t.Run(reader, func(t *testing.T) {
			site := newSite(t, "flow.yaml", `
triggers: [{name: form, type: form, public: true, inputs: [doc]}]
variables: {doc: }
variable_types: {doc: file}
agents: {bot: {}}
workflow: [{step: read, agent: bot, `+reader+`}]
`)
			site.withModel()
			s := site.serve()
			body, contentType := upload(t, "doc", "a.docx")
			answer := s.send("POST /form/flow", body, "Content-Type", contentType, "Accept", jsonType).is(500)
			for _, told := range []*reply{answer, s.send("GET "+answer.header.Get("Location"), "")} {
				told.has("The file a.docx cannot be read: it is").lacks(site.dir)
			}
		})
	}
}
