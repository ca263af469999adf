package server

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"braidrun/pkg/llm/llmtest"
)

// tab is a page of headless Chromium.
type tab struct {
	*served
	ctx context.Context
}

func openTab(s *served) tab {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path == "" {
			path, _ = exec.LookPath(name)
		}
	}
	if path == "" {
		s.t.Skip("no chromium is on PATH, so the pages are not tested in a browser")
	}
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		// It has no business with any other host.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")}
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	s.t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	s.t.Cleanup(closeTab)
	return tab{s, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) visit(path string) { b.do(chromedp.Navigate(b.url + path)) }

func (b tab) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

// send types a message and presses Enter as a keyboard does: press would add the line break
// even if the page has cancelled the key.
func (b tab) send(message string) {
	b.holds("!document.querySelector('[aria-busy]')")
	b.press(message)
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13})
	must(b.t, err)
	b.holds("document.activeElement.value === ''")
}

// holds waits for an expression to be true. It may fail meanwhile, as a page gives way to the next.
func (b tab) holds(expression string) {
	b.t.Helper()
	b.until(expression, func() bool {
		yes, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.readyState === 'complete' && Boolean("+expression+")"))
		return yes
	})
}

func (b tab) shows(selector, text string) {
	b.t.Helper()
	b.holds(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text))
}

func (b tab) tabTo(selector string) {
	b.t.Helper()
	for range 20 {
		if there, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf("document.activeElement.matches(%q)", selector))); there {
			return
		}
		b.press("\t")
	}
	b.t.Fatalf("the keyboard does not reach %s", selector)
}

// inspect checks a page on a desk and on a phone. With SCREENSHOTS=DIR, it saves a picture of each.
func (b tab) inspect(name string) {
	b.t.Helper()
	for _, width := range []int64{1100, 360} {
		b.do(chromedp.EmulateViewport(width, 640))
		fault, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](
			`window.ran || document.querySelector("body script, body img") ? "has taken text for markup" : document.documentElement.scrollWidth > innerWidth ? "is too wide" : ""`))
		must(b.t, err)
		if fault != "" {
			b.t.Errorf("%s at %d px %s", name, width, fault)
		}
		if dir := os.Getenv("SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			must(b.t, err, os.WriteFile(filepath.Join(dir, fmt.Sprint(name, "-", width, ".png")), picture, 0o644))
		}
	}
}

func TestInABrowser(t *testing.T) {
	site := newSite(t, "release.yaml", "description: Ask for an announcement to be published."+gatedFlow, "helpdesk.yaml", `
description: Ask about tides and currents.
triggers: [{name: ask, type: chat, public: true}]
agents: {bot: {}}
workflow: [{step: answer, agent: bot, input: "{{var:history}} {{var:message}}"}]
`)
	model := site.withModel(llmtest.Turn{Text: "High tide is at 6.\n" + hostile}, llmtest.Turn{Text: "Low tide is at noon."},
		llmtest.Turn{Text: "Let me think about that", Hang: true})
	b := openTab(site.serve())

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
