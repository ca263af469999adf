package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"braidrun/pkg/internal/wording"
	"braidrun/pkg/report"
	"braidrun/pkg/terminal"
)

// listedMisses is how many of a variant's rows that did not pass are named.
const listedMisses = 5

// Text writes the report for a terminal.
func (r *Report) Text() string {
	heading, rows := r.table()
	parts := []string{report.Table(heading, rows), lines(r.verdicts())}
	for _, s := range r.Variants {
		for _, c := range s.Confusion {
			parts = append(parts, report.Table(c.table(s.Name)))
		}
		parts = append(parts, lines(r.misses(s)))
	}
	return terminal.CleanLines(wording.Join("\n", append(parts, lines(r.notes()))...))
}

func lines(texts []string) string {
	var b strings.Builder
	for _, text := range texts {
		b.WriteString(terminal.Clean(text) + "\n")
	}
	return b.String()
}

// percent never rounds a rate to all or none.
func percent(rate float64) string {
	const least = 0.001
	if rate > 1e-12 && rate < 1-1e-12 {
		rate = min(max(rate, least), 1-least)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*rate), ".0") + "%"
}

// table has a row for each variant. A cell is empty in a column that does not apply.
func (r *Report) table() (heading []string, rows [][]string) {
	unfinished := slices.ContainsFunc(r.Variants, func(s *Score) bool { return s.Unfinished > 0 })
	count := func(applies bool, n int) string {
		if !applies {
			return ""
		}
		return strconv.Itoa(n)
	}
	for _, s := range r.Variants {
		rate, interval, cost := "-", "-", "-"
		if s.PassRate != nil {
			rate, interval = percent(*s.PassRate), percent(s.Interval[0])+" to "+percent(s.Interval[1])
		}
		if s.Per1000USD != nil {
			cost = wording.Dollars(*s.Per1000USD)
		} else if s.MedianMS != nil {
			cost = "unknown"
		}
		rows = append(rows, []string{s.Name, s.Workflow, s.Model, rate, interval, fmt.Sprintf("%d/%d", s.Passed, s.Rows), strconv.Itoa(s.Wrong),
			strconv.Itoa(s.Errors), count(unfinished, s.Unfinished), count(r.Repeat > 1, s.Unsteady), cost, s.time(s.MedianMS), s.time(s.P95MS)})
	}
	return []string{"", "WORKFLOW", "MODEL", "PASS", "95% INTERVAL", "PASSED", "WRONG", "ERRORS", "UNFINISHED", "UNSTEADY", "1,000 ROWS", "MEDIAN", "P95"}, rows
}

func (s *Score) time(ms *int64) string {
	if ms == nil {
		return "-"
	}
	text := wording.Duration(time.Duration(*ms) * time.Millisecond)
	if s.estimated {
		return "~" + text
	}
	return text
}

// verdicts says of each pair whether its difference is beyond chance.
func (r *Report) verdicts() (texts []string) {
	for _, c := range r.Comparisons {
		better, worse, wins, losses := c.First, c.Second, c.FirstBetter, c.SecondBetter
		if losses > wins {
			better, worse, wins, losses = worse, better, losses, wins
		}
		split := fmt.Sprintf("%s did better on %s and worse on %d (p = %.2g)", better, wording.Plural(wins, "row"), losses, c.Adjusted)
		var text string
		switch {
		case c.Rows == 0:
			text = fmt.Sprintf("%s and %s cannot be compared", c.First, c.Second)
		case wins == 0:
			text = fmt.Sprintf("%s and %s did equally well on every row", c.First, c.Second)
		case c.BeyondChance:
			text = fmt.Sprintf("%s is better than %s, beyond chance: %s", better, worse, split)
		default:
			text = fmt.Sprintf("%s and %s differ by no more than chance would give: %s", c.First, c.Second, split)
		}
		if left := r.Rows - c.Rows; left > 0 {
			text += "; that leaves out " + wording.Plural(left, "row") + " with an error"
		}
		texts = append(texts, text)
	}
	return texts
}

func (c Confusion) table(variant string) (heading []string, rows [][]string) {
	for i, counts := range c.Counts {
		cells := []string{c.Expected[i]}
		for _, n := range counts {
			cells = append(cells, strconv.Itoa(n))
		}
		rows = append(rows, cells)
	}
	heading = []string{variant + ", " + c.Name + `: expected \ got`}
	for _, text := range c.Answers {
		heading = append(heading, terminal.Clean(text))
	}
	return heading, rows
}

// miss returns the first attempt at a row that did not pass, or else its first.
func (s *Score) miss(row int) attempt {
	for _, attempts := range s.repeats {
		if attempts[row].grade != Passed {
			return attempts[row]
		}
	}
	if len(s.repeats) == 0 {
		return attempt{grade: Unfinished}
	}
	return s.repeats[0][row]
}

// misses names the first rows that did not pass, errors first.
func (r *Report) misses(s *Score) (texts []string) {
	more := 0
	for _, grade := range []Grade{Errored, Wrong} {
		for i, row := range r.rows {
			if a := s.miss(i); a.grade == grade && len(texts) < listedMisses {
				texts = append(texts, fmt.Sprintf("%s, %s:%d, %s: %s", s.Name, r.Each, row.line, grade, terminal.Fit(terminal.Clean(a.why), 300)))
			} else if a.grade == grade {
				more++
			}
		}
	}
	if more > 0 {
		texts = append(texts, fmt.Sprintf("%s: %s did not pass; --html FILE shows them", s.Name, wording.Plural(more, "more row")))
	}
	return texts
}

// notes says what the scores rest on.
func (r *Report) notes() (texts []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			texts = append(texts, fmt.Sprintf(format, args...))
		}
	}
	add(r.Mock, "model answers were mocked, so the scores say nothing of a model")
	add(len(r.stubs) > 0, "stubs stood in for %s", strings.Join(r.stubs, ", "))
	if r.Judge != nil {
		add(true, "%s", wording.Join(", by ", "the verdicts on --judge are "+r.Judge.Labels, r.Judge.Model))
	}
	for _, s := range r.Variants {
		add(!r.Mock && s.MedianMS != nil && !strings.EqualFold(s.Model, s.Answered), "%s was given --model %s, and was answered by %s", s.Name, s.Model, cmp.Or(s.Answered, "no model"))
		add(s.unanswered > 0, "%s passed %s in which a call to a model failed, and the workflow went on without it", s.Name, wording.Plural(s.unanswered, "row"))
	}
	add(r.Unlabelled > 0, "not scored: %s with an empty cell under --expect", wording.Plural(r.Unlabelled, "row"))
	copies := r.copies()
	add(copies > 0, "copies of another row: %d; the intervals and tests take each for a sample of its own", copies)
	add(r.Repeat > 1, "each of %s ran %d times, and counts once in the intervals and tests; an unsteady row was both right and wrong", wording.Plural(r.Rows, "row"), r.Repeat)
	add(len(r.Comparisons) > 1, "each p allows for the %d comparisons", len(r.Comparisons))
	add(r.cache.Hits > 0, "%s; the table counts the cost and time (~) that those replies took when they were new", r.cache.Text())
	texts = append(texts, fmt.Sprintf("evaluation %s: %s", r.ID, cmp.Or(r.spent.Text(), "no tokens were used")))
	return texts
}

func (r *Report) copies() int {
	distinct := map[string]bool{}
	for i, row := range r.rows {
		key := asObject(row.cells)
		if len(row.cells) == 0 { // it could not be read
			key = strconv.Itoa(i)
		}
		distinct[key] = true
	}
	return len(r.rows) - len(distinct)
}
