package eval

import (
	_ "embed" // for the page
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/batch"
	"braidrun/pkg/report"
	"braidrun/pkg/terminal"
)

//go:embed page.html
var pageText string

const (
	shownRows = 500  // of each kind
	shownText = 4000 // columns of one text
)

type page struct {
	*Report
	Style           template.CSS
	Criteria        []string
	Table           grid
	Verdicts, Notes []string
	Plot            *plot
	Matrices        []grid
	Sections        []*section
}

type grid struct {
	Heading []string
	Rows    [][]string
}

// section is rows with every variant's answer beside them.
type section struct {
	Title string
	Count int
	Rows  []shownRow
}

type shownRow struct {
	Line            int
	Cells, Expected []labelled
	Answers         []shownAnswer
}

type labelled struct{ Name, Text string }

type shownAnswer struct{ Tone, Grade, Output, Why string }

// WriteHTML writes the report as one page that needs no other file, and no script.
func (r *Report) WriteHTML(w io.Writer) error {
	p := page{Report: r, Style: template.CSS(report.Style()), Criteria: r.criteria.texts(), //nolint:gosec // our own file
		Table: newGrid(r.table()), Verdicts: r.verdicts(), Notes: r.notes(), Plot: r.plot(), Sections: r.sections()}
	for _, s := range r.Variants {
		p.Verdicts = append(p.Verdicts, s.Faults...)
		for _, c := range s.Confusion {
			p.Matrices = append(p.Matrices, newGrid(c.table(s.Name)))
		}
	}
	clip := func(text string) string {
		text = terminal.CleanLines(text)
		if short := fmt.Sprintf("%.*s", shownText, text); short != text {
			return short + "…"
		}
		return text
	}
	t, err := template.New("page").Funcs(template.FuncMap{"text": clip, "next": func(i int) int { return i + 1 }}).Parse(pageText)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}

func (c Criteria) texts() (texts []string) {
	for _, e := range c.expects {
		texts = append(texts, fmt.Sprintf("%s is as in the column %s", e.name, e.column))
	}
	for _, k := range c.checks {
		texts = append(texts, k.text)
	}
	for _, rubric := range c.rubrics {
		texts = append(texts, "a model finds that: "+rubric)
	}
	return texts
}

// newGrid leaves out the columns that have no text.
func newGrid(heading []string, rows [][]string) grid {
	for column := range slices.Backward(slices.Clone(heading)) {
		if !slices.ContainsFunc(rows, func(cells []string) bool { return cells[column] != "" }) {
			heading = slices.Delete(heading, column, column+1)
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return grid{heading, rows}
}

func (r *Report) sections() []*section {
	differ, missed := &section{Title: "Rows that differ"}, &section{Title: "Rows that every variant missed"}
	if len(r.Variants) == 1 {
		missed.Title = "Rows that did not pass"
	}
	for i, row := range r.rows {
		answers := make([]shownAnswer, len(r.Variants))
		for v, s := range r.Variants {
			answers[v] = s.shown(i)
		}
		to := missed
		if slices.ContainsFunc(answers, func(a shownAnswer) bool { return a.Grade != answers[0].Grade }) {
			to = differ
		} else if r.Variants[0].miss(i).grade == Passed {
			continue
		}
		if to.Count++; to.Count <= shownRows {
			to.Rows = append(to.Rows, r.show(row, answers))
		}
	}
	return []*section{differ, missed}
}

func (r *Report) show(row row, answers []shownAnswer) shownRow {
	shown := shownRow{Line: row.line, Cells: namesAndTexts(row.cells), Answers: answers}
	for i, e := range r.criteria.expects {
		shown.Expected = append(shown.Expected, labelled{e.column, row.expected[i]})
	}
	return shown
}

func namesAndTexts(cells []batch.Cell) (all []labelled) {
	for _, cell := range cells {
		all = append(all, labelled{cell.Name, cell.Text})
	}
	return all
}

func (s *Score) shown(row int) shownAnswer {
	a := s.miss(row)
	tone := map[Grade]string{Passed: "succeeded", Wrong: "failed", Errored: "waiting", Unfinished: "pending"}[a.grade]
	shown := shownAnswer{tone, string(a.grade), a.output, a.why}
	if passed, _, _ := s.tally(row); passed > 0 && passed < len(s.repeats) {
		shown.Grade = fmt.Sprintf("passed %d of %d", passed, len(s.repeats))
	}
	return shown
}

// The plot's frame, in the units of the page's SVG.
const plotLeft, plotRight, plotTop, plotBottom = 56.0, 620.0, 16.0, 276.0

// plot is quality against cost.
type plot struct {
	Axis           string
	XTicks, YTicks []tick
	Points         []point
}

type tick struct {
	At   float64
	Text string
}

type point struct {
	Name, Title       string
	X, Y, LowY, HighY float64
}

// plot goes by time where cost tells nothing: if a price is unknown, or all are free.
func (r *Report) plot() *plot {
	scored := slices.DeleteFunc(slices.Clone(r.Variants), func(s *Score) bool { return s.PassRate == nil || s.MedianMS == nil })
	if len(scored) == 0 {
		return nil
	}
	p, unit := &plot{Axis: "cost of 1,000 rows"}, "$%s"
	value := func(s *Score) float64 { return *s.Per1000USD }
	if slices.ContainsFunc(scored, func(s *Score) bool { return s.Per1000USD == nil }) || !slices.ContainsFunc(scored, func(s *Score) bool { return value(s) > 0 }) {
		p.Axis, unit = "median time of a row, as costs are zero or unknown", "%s ms"
		value = func(s *Score) float64 { return float64(max(*s.MedianMS, 1)) }
	}
	const ticks = 5
	var most float64
	for _, s := range scored {
		most = max(most, value(s))
	}
	step := roundUp(1.1 * most / ticks)
	y := func(rate float64) float64 { return math.Round(plotBottom - rate*(plotBottom-plotTop)) }
	x := func(v float64) float64 { return math.Round(plotLeft + v/(step*ticks)*(plotRight-plotLeft)) }
	for i := range ticks + 1 {
		at := float64(i)
		p.XTicks = append(p.XTicks, tick{x(at * step), fmt.Sprintf(unit, strconv.FormatFloat(at*step, 'f', -1, 32))})
		p.YTicks = append(p.YTicks, tick{y(at / ticks), percent(at / ticks)})
	}
	for _, s := range scored {
		spot := point{s.Name, strings.TrimSpace(s.Workflow + " " + s.Model), x(value(s)), y(*s.PassRate), y(s.Interval[0]), y(s.Interval[1])}
		if at := slices.IndexFunc(p.Points, func(q point) bool { return math.Abs(q.X-spot.X) < 12 && math.Abs(q.Y-spot.Y) < 12 }); at >= 0 {
			p.Points[at].Name, spot.Name = p.Points[at].Name+", "+spot.Name, "" // one label would cover the other
		}
		p.Points = append(p.Points, spot)
	}
	return p
}

// roundUp returns the next of 1, 2 and 5 times a power of ten.
func roundUp(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, factor := range []float64{1, 2, 5} {
		if v <= factor*power {
			return factor * power
		}
	}
	return 10 * power
}
