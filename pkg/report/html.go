package report

import (
	"bufio"
	_ "embed" // for the page and its style
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/report/graph"
	"braidrun/pkg/terminal"
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	pageStyle string

	pageTemplate = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("page").Funcs(template.FuncMap{"text": terminal.CleanLines, "rendered": Rendered,
			"mark": mark, "anchor": anchor, "fit": terminal.Fit}).Parse(pageText))
	})
)

// Style returns the page's CSS, for pages that should look like it.
func Style() string { return pageStyle }

// Frame is what a server adds to the page. With the zero value the page stands alone, and tells
// the browser to run and fetch nothing. The page needs no script, only inline styles.
type Frame struct {
	Head template.HTML // at the end of <head>
	Top  template.HTML // above the title: navigation
	Acts template.HTML // below the facts, in place of the commands that answer a gate
}

type fact struct{ Name, Value string }

type page struct {
	Frame
	*Run
	Style         template.CSS
	Alone         bool
	Elapsed       string
	Clipped       bool // Output or Error is
	Facts         []fact
	Output, Error string
	Graph         *graph.Drawing
	Rows          []*row
	Hidden        int
}

// WriteHTML writes the run as one page that needs no other file.
func (r *Run) WriteHTML(w io.Writer, frame Frame) error {
	p := page{Frame: frame, Run: r, Style: template.CSS(pageStyle), Alone: frame == Frame{}, //nolint:gosec // our own file
		Elapsed: wording.Duration(r.elapsed), Facts: r.facts()}
	if end := r.State.Finished; end != nil {
		p.Output, p.Error = clip(end.Output), clip(end.Error)
		p.Clipped = max(len(end.Output), len(end.Error)) > textLimit
	}
	steps := r.State.Steps
	if r.State.Run.Batch {
		steps = r.selected(steps, childLimit)
	}
	_, total := r.counts()
	p.Rows, p.Hidden = (&rowMaker{Run: r}).rows(steps), total-len(steps)
	if !r.State.Run.Batch && r.attempt > 0 {
		_, recorded := r.recalled()
		p.Graph = graph.LayOut(recorded, &r.State)
	}
	buffered := bufio.NewWriter(w)
	if err := pageTemplate().Execute(buffered, p); err != nil {
		return err
	}
	return buffered.Flush()
}

// facts returns the figures that head every view of a run.
func (r *Run) facts() (facts []fact) {
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, fact{name, value})
		}
	}
	add("file", r.State.Run.File)
	add("trigger", r.Trigger)
	if r.attempt > 1 {
		add("resumed", stamp(r.Started))
	} else {
		add("started", stamp(r.Started))
	}
	add("time", wording.Duration(r.elapsed))
	if r.State.Run.Batch {
		add("rows", r.tally())
	} else {
		add("steps", r.tally())
	}
	add("tokens", tokens(r.State.Usage))
	add("cost", cost(r.State.Usage))
	if r.State.Run.Mock {
		add("models", "mocked")
	}
	add("stubbed", strings.Join(r.State.Run.Stubbed, ", "))
	return facts
}

func (r *Run) tally() string {
	counts, _ := r.counts()
	var parts []string
	for _, status := range []event.Status{event.Succeeded, event.Failed, Interrupted, event.Cancelled, event.Running,
		event.Held, event.Blocked, event.Skipped, event.Pending} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", status))
		}
	}
	return strings.Join(parts, ", ")
}
