package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"braidrun/pkg/llm/llmtest"
)

func TestInABrowser(t *testing.T) {
	t.Parallel()
	browser := startBrowser(t)
	for name, test := range map[string]func(*testing.T, context.Context){
		"every page by keyboard":          everyPageByKeyboard,
		"a double click":                  func(t *testing.T, browser context.Context) { doubleClick(t, browser, true) },
		"a double click with no scripts":  func(t *testing.T, browser context.Context) { doubleClick(t, browser, false) },
		"updates keep the reader's place": updatesKeepThePlace,
		"a comment outlasts another gate": commentOutlastsAnotherGate,
		"a reply that stalls":             replyThatStalls,
		"a form keeps what is typed":      formKeepsWhatIsTyped,
		"run and resume":                  runAndResume,
	} {
		t.Run(name, func(t *testing.T) { test(t, browser) })
	}
}

func everyPageByKeyboard(t *testing.T, browser context.Context) {
	site := newSite(t, "release.yaml", "description: Ask for an announcement to be published."+gatedFlow, "helpdesk.yaml", `
description: Ask about tides and currents.
triggers: [{name: ask, type: chat, public: true}]
agents: {bot: {}}
workflow: [{step: answer, agent: bot, input: "{{var:history}} {{var:message}}"}]
`)
	model := site.withModel(llmtest.Turn{Text: "High tide is at 6.\n" + hostile}, llmtest.Turn{Text: "Low tide is at noon."},
		llmtest.Turn{Text: "Let me think about that", Hang: true})
	b := openTab(browser, site.serve())

	b.visit("/chat/helpdesk")
	b.holds("document.activeElement.name === 'message' && !document.querySelector('nav')")
	b.send("When is high tide? <b>")
	b.shows(".reply.succeeded", hostile)
	b.send("And low?")
	b.shows(".reply.succeeded", "noon")
	if prompt := model.Requests()[1].Last(); !strings.Contains(prompt, `{"role":"user","content":"When is high tide? <b>"}`) {
		t.Errorf("the second prompt lacks the history: %s", prompt)
	}
	b.do(chromedp.Reload())
	b.shows(".said", "When is high tide? <b>")
	b.tabTo("[name=message]")
	b.send("Why?")
	b.shows(".reply.running", "Let me think") // the model has not finished, and never will
	b.inspect("chat")
	b.call("POST /api/runs/"+site.records()[0].ID+"/cancel", "").is(200)
	b.shows(".reply.cancelled", "This was cancelled.")

	b.visit("/form/release")
	b.tabTo("[name=text]")
	b.press("<script>window.ran = 1</script>")
	b.inspect("form")
	b.press("\t\r")
	b.shows("[role=status]", "Waiting for someone")
	result, err := chromedp.Run(b.ctx, chromedp.Location())
	must(t, err)

	b.visit("/runs")
	b.inspect("signin")
	b.tabTo("[name=token]")
	b.press(testToken + "\r")
	b.shows(".listed.paused", "approval at publish")
	b.call("POST /chat/helpdesk", `{"message": "hi"}`, "Accept", jsonType).is(200)
	b.holds("document.querySelectorAll('.listed').length === 5") // with no reload
	b.inspect("runs")
	b.tabTo(".listed.paused")
	b.press("\r")
	b.shows(".note.waiting", "Publish <script>window.ran = 1</script>?")
	b.tabTo("[name=by]")
	b.press("Ada\r\tlooks right") // Enter in a field approves nothing
	b.inspect("approval")
	b.press("\t\r")
	b.shows("h1", "succeeded")
	b.shows(".detail", "approved by Ada")
	b.inspect("run")

	b.visit("/")
	b.inspect("home")
	b.tabTo("nav button")
	b.press("\r")
	b.shows("h1", "Sign in")
	b.do(chromedp.Navigate(result))
	b.shows("#result", "Published <script>window.ran = 1</script>: looks right")
	b.inspect("result")
}

func doubleClick(t *testing.T, browser context.Context, scripts bool) {
	b := openTab(browser, newSite(t, "flow.yaml", `
triggers: [{name: api, type: api}]
workflow:
  - step: payees
    loop:
      over: [ana, ben, cai, dev, eli]
      item_variable: item
      steps: [{step: pay, manual_approval: {enabled: true, approval_message: "Pay {{var:item}}?"}, api: {url: "{{env:WORK}}/{{var:item}}"}}]
`).serve())
	if !scripts {
		b.withoutScripts()
	}
	id := b.call(execute, "").is(202).get("run")
	b.signInAt("/runs/"+id, testToken)
	// The last is two taps, which no browser counts as a double click.
	for i, second := range []struct {
		gap   time.Duration
		count int
	}{{80 * time.Millisecond, 2}, {200 * time.Millisecond, 2}, {400 * time.Millisecond, 2}, {300 * time.Millisecond, 1}} {
		at, start := b.aim("button[value=approve]"), time.Now()
		b.clickAt(at, 1, 0)
		time.Sleep(second.gap)
		// The second click lands on the next question's button, wherever that is.
		if next, err := chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](
			"{ const r = document.querySelector('button[value=approve]').getBoundingClientRect(); [r.x + 9, r.y + 9] }")); err == nil {
			at = next
		}
		b.clickAt(at, second.count, 0)
		quick := time.Since(start) < gesture
		b.until("a payment", func() bool { return len(strings.Fields(b.called())) > i })
		b.holds("!document.querySelector('[aria-busy]')")
		b.untilStatus(id, "paused")
		payments := len(strings.Fields(b.called()))
		if payments != i+1 && !quick {
			t.Skip("the machine is too busy to click twice as fast as a person")
		}
		equal(t, fmt.Sprint("payments after a gap of ", second.gap), payments, i+1)
		if !scripts {
			b.visit("/runs/" + id) // the page may have come before the next question
		}
		b.shows("#acts h2", fmt.Sprintf("payees[%d]/pay", i+1))
	}
	b.shows("#acts h2", "payees[4]/pay (eli)")
	b.holds("document.getAnimations().length === 0")
	b.click("#cancel summary")
	b.shows("#cancel[open]", "end this run?")
	b.call("GET /api/runs/"+id, "").is(200, "status", "paused")
	b.inspect("cancel")
	b.click("#cancel button")
	b.shows("h1", "cancelled")
}

func updatesKeepThePlace(t *testing.T, browser context.Context) {
	site := newSite(t, "flow.yaml", `
triggers: [{name: api, type: api}]
workflow:
  - step: rows
    loop: {count: 900, max_iterations: 900, steps: [{step: pause, wait: 500ms}]}
  - step: talk
    code: {language: bash, script: 'echo first words; for i in $(seq 9000); do for j in 1 2 3 4 5; do echo "line $i.$j" >&2; done; sleep 0.1; done'}
`)
	site.env = append(site.env, "PATH="+os.Getenv("PATH"))
	b := openTab(browser, site.serve())
	id := b.begin("")
	b.signInAt("/runs/"+id, testToken)
	b.clickAt(b.aim("[data-path=talk] > summary"), 1, 1200*time.Millisecond) // an update comes while the button is down
	b.shows("[data-path=talk][open] pre", "first words")
	b.holds("window.box = document.querySelector('.stream'), box.scrollHeight > 3 * box.clientHeight")
	grows := func() {
		b.holds(fmt.Sprint("box.isConnected && box.textContent.length > ", value[int](b, "box.textContent.length")))
	}
	const atEnd = "box.firstChild.getBoundingClientRect().bottom - box.getBoundingClientRect().bottom < 2"
	grows()
	equal(t, "the log follows its end", value[bool](b, atEnd), true)
	b.inspect("live")

	const place = "Math.round(box.getBoundingClientRect().top - box.firstChild.getBoundingClientRect().top)"
	b.run("box.scrollTop = -200; getSelection().setBaseAndExtent(box.firstChild.firstChild, 0, box.firstChild.firstChild, 4)")
	before := value[int](b, place)
	grows()
	grows()
	equal(t, "the reader's place in the log", value[int](b, place), before)
	equal(t, "the selection", value[string](b, "getSelection().toString()"), "line")

	b.click("[data-path=rows] > summary")
	b.click("[data-path='rows[1]'] > summary")
	b.holds(fmt.Sprint("document.querySelectorAll('.nested > details').length > ", value[int](b, "document.querySelectorAll('.nested > details').length")))
	equal(t, "open steps", value[string](b, "[...document.querySelectorAll('.steps [open]')].map(e => e.dataset.path).join()"), "rows,rows[1],talk")

	b.call("POST /api/runs/"+id+"/cancel", "").is(200)
	b.shows("h1", "cancelled")
	b.call("GET /runs/"+id, "").has("printed so far", "first words</pre>")
	must(t, b.stop())
	b.shows("#notice", "The server cannot be reached")
	b.inspect("lost")
}

func commentOutlastsAnotherGate(t *testing.T, browser context.Context) {
	b := openTab(browser, newSite(t, "flow.yaml", `
triggers: [{name: api, type: api}]
workflow:
  - {step: legal, manual_approval: {enabled: true, approval_message: "Are the terms right?", approvers: [ana], timeout: 86400}, function: return <variable.approval_comment>}
  - {step: money, manual_approval: {enabled: true, approval_message: "Is it within budget?"}, function: return ""}
  - {step: stock, manual_approval: {enabled: true, approval_message: "Is it in stock?", approvers: [ben]}, function: return ""}
`).serve(withPeople))
	id := b.call(execute, "").is(202).get("run")
	b.signInAt("/runs/"+id, anasToken)
	b.shows("#acts", "It expires at")
	b.fill("[name=comment]", "half a")
	b.inspect("gates")
	b.call("POST /api/runs/"+id+"/approve", `{"step": "money"}`).is(200)
	b.shows("#decisions", "money was approved")
	b.fill("[name=comment]", " thought")
	b.click("button[value=approve]")
	b.shows("#decisions", "legal was approved by ana: half a thought")
}

func replyThatStalls(t *testing.T, browser context.Context) {
	site := newSite(t, "flow.yaml", chatFlow)
	site.withModel(llmtest.Turn{Text: "First I would", Hang: true},
		llmtest.Turn{Text: "Use **this**:\n\n```sh\nbraidrun run flow.yaml " + strings.Repeat("--var a=b ", 20) + "\n```\n\n| Tide | Time |\n|-|-|\n| High | 06:12 |\n\n![map](http://127.0.0.1/map.png)"})
	b := openTab(browser, site.serve())
	b.visit("/chat/flow")
	b.send("How do I run it?")
	b.shows(".reply.running", "Still writing")
	b.press("a second thought")
	b.do(chromedp.Reload())
	b.shows(".reply.running", "First I would")
	b.holds("document.querySelector('[name=message]').value === 'a second thought'")
	site.clock.Store(new(time.Now().Add(time.Minute)))
	b.shows(".reply.running", "Not finished. Nothing new for")
	b.inspect("stalled")
	b.click("button#stop")
	b.shows(".reply.cancelled", "Retry")
	b.click(".reply button")
	b.shows(".reply.succeeded strong", "this")
	equal(t, "turns", value[int](b, "document.querySelectorAll('.said').length"), 1)
	equal(t, "the code scrolls", value[bool](b, "{ const e = document.querySelector('.code pre'); e.scrollWidth > e.clientWidth }"), true)
	b.click(".copy")
	b.shows(".copy", "Copied")
	b.inspect("markdown")

	b.click("#heading > a")
	b.holds("!document.querySelector('.said')")
	b.click("#earlier summary")
	b.inspect("earlier")
	b.click("#earlier a")
	b.shows(".reply.succeeded", "06:12")
}

func formKeepsWhatIsTyped(t *testing.T, browser context.Context) {
	site := newSite(t, "flow.yaml", orderFlow, "brief.txt", "the brief")
	b := openTab(browser, site.serve())
	typed := func(want string) {
		t.Helper()
		b.holds(fmt.Sprintf("document.querySelector('[name=topic]')?.value === %q", want))
	}
	b.signInAt("/form/flow", testToken)
	b.do(chromedp.SetUploadFiles("[name=brief]", []string{filepath.Join(site.dir, "brief.txt")}))
	b.fill("[name=copies]", "0")
	b.click("button.main")
	b.shows("#field-0 .fault", "is required")
	b.shows("#field-2 .fault", "at most 10")
	b.inspect("faults")
	b.fill("[name=topic]", "fail")
	b.run("document.querySelector('[name=copies]').value = ''")
	b.click("[type=checkbox]")
	b.click("button.main")
	b.shows(".state", "This did not work")
	b.shows("#state", "fail formal 2 false the brief") // the file has outlasted the faults
	b.inspect("failed")
	b.click("#again")
	typed("fail")
	b.holds("!document.querySelector('[type=checkbox]').checked")
	b.run("history.go(-2)")
	b.holds("!location.search")
	typed("fail")

	b.fill("[name=topic]", "ure")
	site.clock.Store(new(time.Now().Add(sessionLength + time.Minute)))
	b.click("button.main")
	b.shows("h1", "Sign in")
	b.tabTo("[name=token]")
	b.press(testToken + "\r")
	typed("failure")
	b.visit("/form/flow?run=none")
	b.inspect("error")
}

func runAndResume(t *testing.T, browser context.Context) {
	site := newSite(t, "flow.yaml", `
description: Write a line about each harbour.
triggers: [{name: now, type: manual, inputs: [region]}, {name: nightly, type: schedule, cron: "0 3 1 1 *"}]
variables: {region: north}
agents: {bot: {overrides: {system_prompt: You know the coast.}}}
workflow:
  - {step: pick, switch: [{condition: region == north, next: harbours}, {next: done}]}
  - step: harbours
    on_success: [{next: done}]
    loop:
      over: [Bergen, Oslo]
      item_variable: item
      steps:
        - {step: write, agent: bot, input: "{{var:item}}"}
        - {step: trim, function: return <write.content>}
  - {step: done, function: "return {region: <variable.region>, lines: 2}"}
`)
	site.withModel(llmtest.Turn{Text: "Rain."}, llmtest.Turn{Status: 400, Body: `{"error": {"message": "no such harbour"}}`}, llmtest.Turn{Text: "Sun."})
	b := openTab(browser, site.serve())
	b.signInAt("/", testToken)
	b.inspect("workflows")
	b.click(".entry .main")
	b.click("button.main")
	b.shows("h1", "failed")
	b.shows(".nested > details:first-child[open] > summary", "Oslo")
	b.shows("[data-path='harbours[1]/write']", "You know the coast.")
	b.inspect("failure")
	b.click("nav [href='/runs']")
	b.shows(".listed.failed", "no such harbour")
	b.shows(".schedules", "next at")
	b.inspect("list")
	b.click(".listed")
	b.click("button[value=resume]")
	b.shows("#outcome", `"lines": 2`)
	equal(t, "labels on the path", value[string](b, "[...document.querySelectorAll('.label.taken title')].map(e => e.textContent).join()"), "region == north,on success")
	b.inspect("resumed")
}
