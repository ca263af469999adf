package server

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"braidrun/pkg/internal/jsontext"
)

const execute = "POST /api/workflows/flow/execute"

func TestExecute(t *testing.T) {
	s := newSite(t, "flow.yaml", `
triggers:
  - {name: first, type: api, inputs: [topic, tone], start: [echo]}
  - {name: second, type: api, start: [other]}
variables: {tone: dry, role: guest}
workflow:
  - {step: echo, function: "return [<variable.topic>, <variable.tone>, <variable.role>]"}
  - {step: other, function: "throw new Error('no luck')"}
`, "plain.yaml", "workflow: [{step: a, function: return 1}]",
		"manual.yaml", "triggers: [{name: m, type: manual}]\nworkflow: [{step: a, function: return 1}]").serve()

	got := s.call(execute, "\ufeff"+`{"topic": {"a": [1.10, "é"]}, "tone": null}`).
		is(200, "status", "succeeded", "variables.topic", `{"a":[1.10,"é"]}`, "output", `[{"a":[1.1,"é"]},"dry","guest"]`, "steps.other.status", "skipped")
	s.call("GET /api/runs/"+got.header.Get("X-Run-Id"), "").is(200, "output", got.get("output"))
	s.call(execute+"?trigger=second", "").is(500, "status", "failed").has("no luck")

	for body, fault := range map[string]string{
		`{"topic": "x", "role": "admin"}`: `\"role\" is not an input`,
		`{"output_dir": "elsewhere"}`:     "is not an input",
		`{"topc": "x"}`:                   `did you mean \"topic\"?`,
		`["topic"]`:                       "must be a JSON object",
		`null`:                            "must be a JSON object",
		`{"topic": 1} {}`:                 "is not JSON",
		"{\"topic\": \"\xff\"}":           "not UTF-8",
	} {
		s.call(execute, body).is(400).has(fault)
	}
	s.call(execute+"?topic=x", "").is(400).has("send inputs as a JSON object")
	s.call(execute+"?trigger=second", `{"topic": "x"}`).is(400).has("lists no inputs")
	for _, line := range []string{execute + "?trigger=third", "POST /api/workflows/plain/execute", "POST /api/workflows/manual/execute",
		"GET /form/flow", "GET /chat/flow", "POST /hooks/flow/first", "GET /api/runs/none", "GET /api/runs/..%2Fserve"} {
		s.call(line, "").is(404)
	}
	equal(t, "records", len(s.records()), 2)
}

func TestRequiredInputsAndContracts(t *testing.T) {
	s := newSite(t, "flow.yaml", `
module: {inputs: [{name: count, type: number, min: 1, required: true}]}
triggers: [{name: api, type: api, inputs: [topic, count]}]
variables: {topic: , count: ""}
workflow: [{step: echo, function: "return <variable.count> + 1"}]
`).serve()
	s.call(execute, `{"count": 2}`).is(400, "error", `the input "topic" is required`)
	s.call(execute, `{"topic": ""}`).is(400, "error", `the input "count" is required`)
	s.call(execute, `{"topic": "", "count": 0}`).is(400).has("at least 1")
	s.call(execute, `{"topic": "", "count": 2}`).is(200, "output", "3")
}

func TestResponseStep(t *testing.T) {
	s := newSite(t, "flow.yaml", `
triggers: [{name: api, type: api, inputs: [status, text, fail]}]
variables: {fail: "no"}
workflow:
  - step: reply
    response: {status: "{{var:status}}", headers: {X-Kind: test, Content-Length: "1"}, body: "{{var:text}}"}
  - {step: audit, condition: fail == yes, function: "throw new Error('lost')"}
`).serve()
	got := s.call(execute, `{"status": 201, "text": {"id": 7}}`).is(201, "id", "7")
	equal(t, "headers", got.header.Get("X-Kind")+" "+got.header.Get("Content-Type"), "test application/json")

	got = s.call(execute, `{"status": 200, "text": `+jsontext.Quote(hostile)+`}`).is(200)
	equal(t, "body", got.body, hostile)
	equal(t, "type", got.header.Get("Content-Type")+" "+got.header.Get("X-Content-Type-Options"), "text/plain; charset=utf-8 nosniff")

	s.call(execute, `{"status": 200, "text": "fine", "fail": "yes"}`).is(500, "status", "failed")
	equal(t, "body", s.call(execute, `{"status": 422, "text": "bad", "fail": "yes"}`).is(422).body, "bad")
}

func TestEventStream(t *testing.T) {
	s := newSite(t, "flow.yaml", `
triggers: [{name: api, type: api}]
workflow: [{step: one, function: "console.log({{secret:HOOK}}); return 'a\\n\\nb'"}]
`).serve()
	got := s.call(execute, "", "Accept", streamType).is(200).has("event: run_started\n", "event: step_finished\n", "***").lacks(hookSecret)
	_, last, _ := strings.Cut(got.body, "event: result\ndata: ")
	(&reply{t: t, body: last}).is(0, "status", "succeeded", "output", "a\n\nb")
}

func TestAStreamNeverHoldsUpItsRun(t *testing.T) {
	events := newStream()
	for range 2 * backlogLimit >> 20 {
		must(t, events.send("log", strings.Repeat("x", 1<<20)))
	}
	backlog, ended := events.take(false)
	if !ended || len(backlog) > backlogLimit+2<<20 || !strings.HasSuffix(string(backlog), "the run goes on\"}\n\n") {
		t.Errorf("ended is %v with %d bytes", ended, len(backlog))
	}
}

const heldFlow = `
triggers: [{name: api, type: api, inputs: [name]}]
workflow: [{step: work, api: {url: "{{env:WORK}}/{{var:name}}"}}]
`

func TestQueueAndCancel(t *testing.T) {
	s := newSite(t, "flow.yaml", heldFlow).serve(func(o *Options) { o.MaxRuns, o.MaxQueue = 1, 4 })
	first := s.begin(`{"name": "hold"}`)
	s.untilCalled("hold")
	a, b, c, d := s.begin(`{"name": "a"}`), s.begin(`{"name": "b"}`), s.begin(`{"name": "c"}`), s.begin(`{"name": "d"}`)
	equal(t, "Retry-After", s.call(execute, `{"name": "refused"}`).is(429).header.Get("Retry-After"), "5")
	s.call("GET /api/runs/"+a, "").is(200, "status", "pending")

	s.call("POST /api/runs/"+b+"/cancel", "").is(200, "status", "cancelled")
	record, err := s.server.record(c)
	must(t, err, record.RequestCancel()) // as `braidrun cancel` does
	s.untilStatus(c, "cancelled")
	s.call("POST /api/runs/"+first+"/cancel", "").is(200, "status", "cancelled")
	s.untilStatus(d, "succeeded")
	equal(t, "calls", s.called(), "hold a d")
	equal(t, "records", len(s.records()), 5)
	s.call("POST /api/runs/"+a+"/cancel", "").is(409).has("succeeded")
}

const gatedFlow = `
triggers: [{name: api, type: api, inputs: [text]}, {name: form, type: form, inputs: [text], public: true}]
variables: {text: }
workflow:
  - {step: draft, api: {url: "{{env:WORK}}/draft"}}
  - step: publish
    depends_on: [draft]
    manual_approval: {enabled: true, approval_message: "Publish {{var:text}}?"}
    function: "return 'Published ' + <variable.text> + ': ' + <variable.approval_comment>"
`

func TestApproval(t *testing.T) {
	s := newSite(t, "flow.yaml", gatedFlow).serve()
	pause := func() string {
		return s.call(execute, `{"text": "news"}`).is(202, "status", "paused", "paused.step", "publish").header.Get("Location")
	}
	run := pause()
	s.call("GET "+run, "").is(200, "approvals.0.step", "publish", "approvals.0.message", "Publish news?")
	s.call("POST "+run+"/approve", `{"step": "draft"}`).is(409).has("not waiting")
	s.call("POST "+run+"/approve", `{"text": "other"}`).is(400)
	s.call("POST "+strings.TrimPrefix(run, "/api"), "act=approve&shown=stale", "Content-Type", formType).is(409).has("has changed")
	s.call("POST "+run+"/approve", `{"by": "Ada", "comment": "fine"}`).is(200, "status", "succeeded", "output", "Published news: fine")
	s.call("POST "+run+"/approve", "").is(409)
	equal(t, "calls", s.called(), "draft")

	s.call("POST "+pause()+"/reject", `{"by": "Ada"}`).is(200, "status", "failed").has("rejected by Ada")
	s.call("POST "+pause()+"/cancel", "").is(200, "status", "cancelled")
	s.call("POST "+pause()+"/approve", "", "Prefer", "respond-async").is(202, "approvals", "")
}

func TestACallerCannotChooseAFile(t *testing.T) {
	child := func(kind string) string {
		return "variables: {doc: }\nvariable_types: {doc: " + kind + "}\nworkflow: [{step: show, function: 'return <variable.doc_content>'}]"
	}
	s := newSite(t, "private.txt", "private words", "own.txt", "own words", "either.yaml", child("file_or_text"), "file.yaml", child("file"), "flow.yaml", `
triggers:
  - {name: top, type: api, inputs: [doc], start: [top]}
  - {name: either, type: api, inputs: [doc], start: [either]}
  - {name: file, type: api, inputs: [doc], start: [file]}
  - {name: own, type: api, start: [fixed, passed]}
variables: {doc: own.txt}
variable_types: {doc: file_or_text}
workflow:
  - {step: top, manual_approval: {enabled: true}, function: "return <variable.doc_content>"}
  - {step: either, sub_workflow: {path: either.yaml, inputs: {doc: "{{var:doc}}"}, output_format: text}}
  - {step: file, sub_workflow: {path: file.yaml, inputs: {doc: "{{var:doc}}"}, output_format: text}}
  - {step: fixed, sub_workflow: {path: file.yaml, inputs: {doc: private.txt}, output_format: text}}
  - {step: passed, sub_workflow: {path: file.yaml, inputs: {doc: "{{var:doc}}"}, output_format: text}}
`).serve()
	for _, path := range []string{"private.txt", filepath.Join(s.dir, "private.txt")} {
		body := `{"doc": ` + jsontext.Quote(path) + `}`
		run := s.call(execute, body).is(202).lacks("private words").header.Get("Location")
		s.call("POST "+run+"/approve", "").is(200, "output", path) // also when the record is opened again
		s.call(execute+"?trigger=either", body).is(200, "output", path)
		s.call(execute+"?trigger=file", body).is(500).has("must lie in output_dir").lacks("private words")
	}
	s.call(execute+"?trigger=own", "").is(200, "output", "private words\nown words")
}

func TestParse(t *testing.T) {
	const parse = "POST /api/workflows/parse"
	s := newSite(t, "there.sh", "echo private words").serve()
	got := s.call(parse, "workflow:\r\n-   step: a   # first\r\n    on_failure: [{stop: true}]\r\n    function: return 1\r\n").
		is(200, "valid", "true", "diagnostics", "[]", "dto.workflow.0.onFailure.0.stop", "true").has("# first")
	s.call(parse, got.get("dto")).is(200, "valid", "true", "yaml", got.get("yaml"))

	s.call(parse, "workflow: [{step: a, functon: return 1}]").is(200, "valid", "false", `diagnostics.#(code=="unknown-key").column`, "22")
	s.call(parse, "workflow: [{step: a, depends_on: [b], function: return 1}]").is(200, "valid", "false", "dto.workflow.0.dependsOn.0", "b")
	s.call(parse, "workflow: [").is(200, "valid", "false", "diagnostics.#", "1", "diagnostics.0.code", "syntax").has(`"dto":null,"yaml":null`)
	s.call(parse, "").is(200, "valid", "false")

	naming := func(name string) string {
		path := jsontext.Quote(filepath.Join(s.dir, name))
		text := "knowledge_base: {source_files: [{path: " + path + "}]}\nworkflow:\n  - {step: a, code: {language: bash, script_file: " + path + "}}\n" +
			"  - {step: b, sub_workflow: {path: " + path + "}}\n  - {step: c, knowledge: {query: x}}\n"
		return strings.ReplaceAll(s.call(parse, text).is(200, "valid", "true").lacks("private words").body, name, "")
	}
	equal(t, "the answer about a file that exists", naming("there.sh"), naming("other.sh"))
	if _, err := os.Stat(filepath.Join(s.dir, "state", "runs")); err == nil {
		t.Error("parsing made a record")
	}
	s.call("GET /api/workflows/parse", "").is(http.StatusMethodNotAllowed)
}
