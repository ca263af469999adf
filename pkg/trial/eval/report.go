package eval

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
)

// chance is the p-value below which a difference counts as beyond chance.
const chance = 0.05

// Report is the result of an evaluation. Rates are from 0 to 1.
type Report struct {
	ID          string       `json:"id"`
	Each        string       `json:"each"`
	Rows        int          `json:"rows"`       // that are scored
	Unlabelled  int          `json:"unlabelled"` // rows with an empty expected cell, which are not
	Repeat      int          `json:"repeat"`
	Mock        bool         `json:"mock,omitempty"`
	Variants    []*Score     `json:"variants"`
	Comparisons []Comparison `json:"comparisons"`
	Judge       *Judge       `json:"judge,omitempty"`
	SpentUSD    *float64     `json:"spent_usd"` // paid, the judge included
	Paused      bool         `json:"paused,omitempty"`

	criteria Criteria
	stubs    []string
	rows     []row
	spent    event.Usage
	cache    event.Savings
}

// Judge describes the model whose verdicts went into the scores.
type Judge struct {
	Model   string   `json:"model"`
	Rubrics []string `json:"rubrics"`
	Labels  string   `json:"labels"` // says where the verdicts come from
	Runs    []string `json:"runs"`
}

// Score is how one variant did. Its counts have each row once for each repeat, and add up to Rows.
type Score struct {
	Name     string   `json:"name"`
	Workflow string   `json:"workflow"`
	Model    string   `json:"model"`
	Answered string   `json:"answered_by"` // the models that were in fact called
	Run      string   `json:"run"`         // the first of Runs
	Runs     []string `json:"runs"`

	Rows       int `json:"rows"`
	Passed     int `json:"passed"`
	Wrong      int `json:"wrong"`
	Errors     int `json:"errors"`
	Unfinished int `json:"unfinished"`
	// PassRate and Interval are nil while any row is unfinished.
	PassRate *float64    `json:"pass_rate"`
	Interval *[2]float64 `json:"interval"`
	Unsteady int         `json:"unsteady"` // rows that passed in some repeats and were wrong in others

	// CostUSD, Per1000USD and the times count a reply from the cache as what it took when it was new.
	CostUSD    *float64 `json:"cost_usd"`
	Per1000USD *float64 `json:"cost_per_1000_usd"`
	MedianMS   *int64   `json:"median_ms"`
	P95MS      *int64   `json:"p95_ms"`
	SpentUSD   *float64 `json:"spent_usd"`
	CacheHits  int      `json:"cache_hits"`

	Confusion []Confusion `json:"confusion,omitempty"`
	Faults    []string    `json:"faults,omitempty"` // why the score cannot be right

	repeats    [][]attempt // by repeat, then by row of Report.rows
	unanswered int         // passes in which a call to a model failed
	estimated  bool        // the times rest in part on the cache's
}

// Comparison is a paired test of two variants, on the rows where neither had what may be an outage.
type Comparison struct {
	First        string  `json:"first"`
	Second       string  `json:"second"`
	Rows         int     `json:"rows"`
	FirstBetter  int     `json:"first_better"`
	SecondBetter int     `json:"second_better"`
	P            float64 `json:"p_value"`
	Adjusted     float64 `json:"p_adjusted"` // for the number of comparisons
	BeyondChance bool    `json:"beyond_chance"`
}

func (e *Evaluation) report(trials []*trial) *Report {
	r := &Report{ID: e.ID, Each: e.Settings.Each, Repeat: e.Repeat, Mock: e.mocked(), Paused: e.paused, Comparisons: []Comparison{},
		criteria: e.Criteria, stubs: slices.Sorted(maps.Keys(e.Settings.Stubs))}
	r.rows = slices.DeleteFunc(slices.Clone(e.rows), func(r row) bool { return !r.labelled })
	r.Rows, r.Unlabelled = len(r.rows), len(e.rows)-len(r.rows)
	var judges []ledger
	for _, t := range trials {
		r.Variants = append(r.Variants, r.newScore(t, e.rows))
		judges = append(judges, t.judges...)
		for _, run := range slices.Concat(t.batches, t.judges) {
			r.spent.Add(run.Spent)
			r.cache.Hits += run.Cache.Hits
			r.cache.Saved.Add(run.Cache.Saved)
		}
	}
	r.SpentUSD = dollars(r.spent, 1)
	if len(e.rubrics) > 0 {
		r.Judge = &Judge{Model: cmp.Or(modelsOf(judges), e.JudgeModel), Rubrics: e.rubrics, Labels: "model-labelled", Runs: idsOf(judges)}
	}
	r.compare()
	return r
}

// modelsOf names the models that answered.
func modelsOf(runs []ledger) string {
	var names []string
	for _, run := range runs {
		names = append(names, run.Models...)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

func idsOf(runs []ledger) []string {
	ids := []string{}
	for _, run := range runs {
		ids = append(ids, run.id)
	}
	return ids
}

// dollars returns a multiple of a cost, without rounding noise, or nil if the cost is not known.
func dollars(u event.Usage, times float64) *float64 {
	u.CostUSD = math.Round(u.CostUSD*times*1e10) / 1e10
	return u.Cost()
}

// newScore sums up a trial. all has the rows that are not labelled too.
func (r *Report) newScore(t *trial, all []row) *Score {
	s := &Score{Name: t.name, Workflow: t.Workflow.Bundle.Name, Answered: modelsOf(t.batches), Runs: idsOf(t.batches), Rows: r.Rows * r.Repeat}
	s.Model = cmp.Or(t.Model, s.Answered)
	if len(s.Runs) > 0 {
		s.Run = s.Runs[0]
	}
	var spent event.Usage
	for _, run := range t.batches {
		spent.Add(run.Spent)
		s.CacheHits += run.Cache.Hits
	}
	s.SpentUSD = dollars(spent, 1)
	for _, attempts := range t.repeats {
		var kept []attempt
		for i, a := range attempts {
			if all[i].labelled {
				a.excuse()
				kept = append(kept, a)
			}
		}
		if kept != nil {
			s.repeats = append(s.repeats, kept)
		}
	}
	s.count()
	s.measure()
	if s.Unfinished == 0 && s.Rows > 0 {
		// The repeats of a row are one sample, not several: they tell little about the rows that were not tried.
		rate := float64(s.Passed) / float64(s.Rows)
		low, high := wilson(rate, r.Rows)
		s.PassRate, s.Interval = &rate, &[2]float64{low, high}
	}
	for i, e := range r.criteria.expects {
		if matrix, ok := confusionOf(e, i, r.rows, s.repeats); ok {
			s.Confusion = append(s.Confusion, matrix)
		}
		if s.neverGave(i) {
			s.Faults = append(s.Faults, fmt.Sprintf("no row gave a value for %s; check the name in --expect", e.name))
		}
	}
	for _, side := range slices.Sorted(maps.Keys(t.unseen)) {
		if s.Passed > 0 {
			s.Faults = append(s.Faults, fmt.Sprintf("no row gave a value for %s, and the workflow has no such name; check its spelling in --check", side))
		}
	}
	return s
}

// tally counts the grades of a row over the repeats.
func (s *Score) tally(row int) (passed, wrong, errors int) {
	for _, attempts := range s.repeats {
		switch attempts[row].grade {
		case Passed:
			passed++
		case Wrong:
			wrong++
		case Errored:
			errors++
		}
	}
	return passed, wrong, errors
}

// unlucky reports whether a row had an error that may not be the variant's own fault.
func (s *Score) unlucky(row int) bool {
	return slices.ContainsFunc(s.repeats, func(attempts []attempt) bool { return attempts[row].grade == Errored && !attempts[row].ownFault })
}

func (s *Score) count() {
	for row := 0; len(s.repeats) > 0 && row < len(s.repeats[0]); row++ {
		passed, wrong, errors := s.tally(row)
		s.Passed, s.Wrong, s.Errors = s.Passed+passed, s.Wrong+wrong, s.Errors+errors
		if passed > 0 && wrong > 0 {
			s.Unsteady++
		}
	}
	s.Unfinished = s.Rows - s.Passed - s.Wrong - s.Errors
}

// measure projects from the rows that ran to their end. One that broke off would make a variant look cheap and fast.
func (s *Score) measure() {
	var all, whole event.Usage
	var times []int64
	for _, attempts := range s.repeats {
		for _, a := range attempts {
			all.Add(a.usage)
			if a.outage != "" && a.grade == Passed {
				s.unanswered++
			}
			if a.ran {
				whole.Add(a.usage)
				times, s.estimated = append(times, a.durationMS), s.estimated || a.cached
			}
		}
	}
	s.CostUSD = dollars(all, 1)
	if len(times) > 0 {
		slices.Sort(times)
		s.Per1000USD, s.MedianMS, s.P95MS = dollars(whole, 1000/float64(len(times))), new(quantile(times, 0.5)), new(quantile(times, 0.95))
	}
}

// neverGave reports whether rows succeeded, and none of them had the value of an expectation.
func (s *Score) neverGave(expect int) (never bool) {
	for _, attempts := range s.repeats {
		for _, a := range attempts {
			if a.answers != nil && !a.answers[expect].missing {
				return false
			}
			never = never || a.answers != nil
		}
	}
	return never
}

func (r *Report) compare() {
	var p []float64
	for i, first := range r.Variants {
		for _, second := range r.Variants[i+1:] {
			if first.PassRate == nil || second.PassRate == nil {
				continue
			}
			c := Comparison{First: first.Name, Second: second.Name}
			for row := range r.rows {
				a, _, _ := first.tally(row)
				b, _, _ := second.tally(row)
				if first.unlucky(row) || second.unlucky(row) { // an outage says nothing of which is better
					continue
				}
				c.Rows++
				if a > b {
					c.FirstBetter++
				} else if b > a {
					c.SecondBetter++
				}
			}
			c.P = signTest(c.FirstBetter, c.SecondBetter)
			r.Comparisons, p = append(r.Comparisons, c), append(p, c.P)
		}
	}
	for i, adjusted := range holm(p) {
		r.Comparisons[i].Adjusted, r.Comparisons[i].BeyondChance = adjusted, adjusted < chance
	}
}

// Shortfalls says why the evaluation has failed, if it has. minPass is a percentage, or nil. Errors count
// against it; with none, any error is a failure, as the score is then not whole.
func (r *Report) Shortfalls(minPass *float64) (texts []string) {
	const rounding = 1e-9
	for _, s := range r.Variants {
		faults := s.Faults
		switch {
		case s.Rows == 0:
			faults = append(faults, "no row was scored")
		case s.Unfinished > 0:
			faults = append(faults, wording.Plural(s.Unfinished, "row")+" did not finish, so there is no pass rate")
		case minPass != nil && 100**s.PassRate+rounding < *minPass:
			faults = append(faults, fmt.Sprintf("%d of %d passed, which is below --min-pass %g", s.Passed, s.Rows, *minPass))
		case minPass == nil && s.Errors > 0:
			faults = append(faults, wording.Plural(s.Errors, "row")+" ended in an error")
		}
		for _, fault := range faults {
			texts = append(texts, fmt.Sprintf("%s (%s): %s", s.Name, s.Workflow, fault))
		}
	}
	return texts
}
