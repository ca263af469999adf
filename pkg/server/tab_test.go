package server

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// tab is a page of headless Chromium.
type tab struct {
	*served
	ctx context.Context
}

// startBrowser returns the Chromium that the tests share.
func startBrowser(t *testing.T) context.Context {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path == "" {
			path, _ = exec.LookPath(name)
		}
	}
	if path == "" {
		t.Skip("no chromium is on PATH, so the pages are not tested in a browser")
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
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	must(t, chromedp.Do(ctx))
	return ctx
}

// openTab returns a window with cookies of its own.
func openTab(browser context.Context, s *served) tab {
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	s.t.Cleanup(closeTab)
	b := tab{s, ctx}
	b.do(chromedp.EmulateViewport(1200, 800))
	return b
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
	for range 30 {
		if there, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf("document.activeElement.matches(%q)", selector))); there {
			return
		}
		b.press("\t")
	}
	b.t.Fatalf("the keyboard does not reach %s", selector)
}

func value[T any](b tab, expression string) T {
	b.t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	must(b.t, err)
	return got
}

func (b tab) run(script string) { value[bool](b, "{"+script+"}; true") }

func (b tab) signInAt(path, token string) {
	b.visit(path)
	b.tabTo("[name=token]")
	b.press(token + "\r")
	b.holds("document.querySelector('nav')")
}

func (b tab) withoutScripts() {
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	must(b.t, err)
}

// aim returns the middle of an element, once a reader has had the time to see it.
func (b tab) aim(selector string) (at [2]float64) {
	b.t.Helper()
	element := fmt.Sprintf("document.querySelector(%q)", selector)
	b.holds(element + " && !" + element + ".disabled && !document.querySelector('[aria-busy]')")
	if strings.Contains(selector, "button") {
		time.Sleep(gesture)
		b.holds("document.getAnimations().length === 0")
	}
	return value[[2]float64](b, "{ const e = "+element+"; e.scrollIntoView({block: 'nearest'}); const r = e.getBoundingClientRect(); [r.x + r.width / 2, r.y + r.height / 2] }")
}

// clickAt holds the button down for a while. count is 2 for the second click of a double click.
func (b tab) clickAt(at [2]float64, count int, hold time.Duration) {
	b.do(chromedp.MouseEvent(chromedp.MousePressed, at[0], at[1], chromedp.ButtonLeft, chromedp.ClickCount(count)), chromedp.Sleep(hold),
		chromedp.MouseEvent(chromedp.MouseReleased, at[0], at[1], chromedp.ButtonLeft, chromedp.ClickCount(count)))
}

func (b tab) click(selector string) { b.clickAt(b.aim(selector), 1, 0) }

func (b tab) fill(selector, text string) {
	b.click(selector)
	b.press(text)
}

// inspect checks a page on a desk and on a phone. With SCREENSHOTS=DIR, it saves a picture of each, light and dark.
func (b tab) inspect(name string) {
	b.t.Helper()
	for _, width := range []int64{380, 1200} {
		b.do(chromedp.EmulateViewport(width, 800))
		fault := value[string](b,
			`window.ran || document.querySelector("body script, body img") ? "has taken text for markup" : document.documentElement.scrollWidth > innerWidth ? "is too wide" : ""`)
		if fault != "" {
			b.t.Errorf("%s at %d px %s", name, width, fault)
		}
		if dir := os.Getenv("SCREENSHOTS"); dir != "" {
			b.photograph(filepath.Join(dir, fmt.Sprint(name, "-", width)))
		}
	}
}

func (b tab) photograph(stem string) {
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		must(b.t, err)
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		must(b.t, err, os.WriteFile(stem+"-"+scheme+".png", picture, 0o644))
	}
}
