package eval

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"braidrun/pkg/batch"
	"braidrun/pkg/condition"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/runner"
)

// Criteria are what a row must meet to pass: all of them.
type Criteria struct {
	expects []expect
	checks  []check
	rubrics []string
}

type expect struct{ name, column string }

type check struct {
	text string
	condition.Expr
}

// ParseCriteria reads the values of --expect, --check and --judge.
func ParseCriteria(expects, checks, rubrics []string) (Criteria, error) {
	c := Criteria{rubrics: rubrics}
	if len(expects)+len(checks)+len(rubrics) == 0 {
		return c, errors.New("nothing says what a right answer is; give --expect NAME=COLUMN, --check CONDITION or --judge RUBRIC")
	}
	if slices.ContainsFunc(rubrics, func(rubric string) bool { return strings.TrimSpace(rubric) == "" }) {
		return c, errors.New("--judge needs a rubric: say what a good result is")
	}
	for _, pair := range expects {
		name, column, _ := strings.Cut(pair, "=")
		e := expect{strings.TrimSpace(name), strings.TrimSpace(column)}
		if e.name == "" || e.column == "" {
			return c, fmt.Errorf("--expect %s: write NAME=COLUMN, as in output=label", pair)
		}
		c.expects = append(c.expects, e)
	}
	for _, text := range checks {
		expr, fault := condition.Parse(text)
		if fault != nil && fault.Rewrite != "" {
			return c, fmt.Errorf("--check %q: %w; write %s", text, fault, fault.Rewrite)
		} else if fault != nil {
			return c, fmt.Errorf("--check %q: %w; %s", text, fault, fault.Hint)
		}
		c.checks = append(c.checks, check{text, expr})
	}
	return c, nil
}

func (c Criteria) columns() (names []string) {
	for _, e := range c.expects {
		names = append(names, e.column)
	}
	return names
}

// scorer holds one workflow's rows to the criteria.
type scorer struct {
	Criteria
	expected []reference          // one for each of expects
	sides    map[string]reference // of the checks
	// unseen has the sides with a field that the workflow does not spell, until some row gives it.
	// A misspelt field would pass every check that it is missing.
	unseen map[string]bool
}

// bind resolves the criteria's names in a workflow. given has the variables that its rows start with.
func (c Criteria) bind(w *runner.Workflow, given map[string]string) (*scorer, error) {
	s := &scorer{Criteria: c, sides: map[string]reference{}, unseen: map[string]bool{}}
	for _, e := range c.expects {
		ref, err := resolve(w, e.name, nil)
		if err != nil {
			return nil, fmt.Errorf("--expect %s=%s: %w", e.name, e.column, err)
		}
		s.expected = append(s.expected, ref)
	}
	unspelt := func(segment jsontext.Segment) bool {
		return segment.Key != "" && segment.Key != jsontext.LengthKey && !w.Bundle.Spells(segment.Key)
	}
	for _, k := range c.checks {
		for _, comparison := range slices.Concat(k.Expr...) {
			if k.forgetsBrackets(comparison, given) {
				return nil, fmt.Errorf("--check %q: write <variable.%s> for the row's value, or '%[2]s' for that text", k.text, comparison.Right)
			}
			var sides []string
			if !condition.IsNumber(comparison.Left) {
				sides = append(sides, comparison.Left)
			}
			if comparison.RightIsValue {
				sides = append(sides, comparison.Right)
			}
			for _, side := range sides {
				var err error
				if s.sides[side], err = resolve(w, side, given); err != nil {
					return nil, fmt.Errorf("--check %q: %w", k.text, err)
				}
				if comparison.TestsPresence() && slices.ContainsFunc(s.sides[side].path, unspelt) {
					s.unseen[side] = true
				}
			}
		}
	}
	return s, nil
}

// forgetsBrackets reports a bare right side that is also a column or a variable. Read as text, it would score every row alike.
func (k check) forgetsBrackets(c condition.Comparison, given map[string]string) bool {
	_, isGiven := given[c.Right]
	return isGiven && !condition.IsNumber(c.Right) && c.IsBare(k.text)
}

func (s *scorer) readsStep(name string) bool {
	reads := func(ref reference) bool { return ref.source == fromStep && ref.name == name }
	for _, ref := range s.sides {
		if reads(ref) {
			return true
		}
	}
	return slices.ContainsFunc(s.expected, reads)
}

// Grade is how one go at a row went.
type Grade string

// The grades.
const (
	Passed     Grade = "passed"
	Wrong      Grade = "wrong"
	Errored    Grade = "error" // it gave no answer, or none that could be judged
	Unfinished Grade = "unfinished"
)

// attempt is one go at a row.
type attempt struct {
	grade  Grade
	why    string // it did not pass
	output string
	// answers has a value for each of Criteria.expects, if the row succeeded.
	answers    []answer
	usage      event.Usage
	durationMS int64
	ran        bool // to its end, so that its cost and time are those of a whole row
	cached     bool
	// ownFault is set for an error that tells of the variant's quality, as an outage does not.
	ownFault bool
	outage   string // see outcome.Pass.Outage
}

type answer struct {
	text    string
	missing bool
}

// wrong fails an attempt that has not failed yet.
func (a *attempt) wrong(format string, args ...any) {
	if a.grade == Passed {
		a.grade, a.why = Wrong, fmt.Sprintf(format, args...)
	}
}

// excuse makes an error of a wrong result that a handler or a loop gave without a model's reply.
func (a *attempt) excuse() {
	if a.grade == Wrong && a.outage != "" {
		a.grade, a.answers, a.ran = Errored, nil, false
		a.why = a.outage + "; the workflow went on without it, so only a new evaluation asks again, and not --resume"
	}
}

// score grades a row by all but the rubrics.
func (s *scorer) score(row *batch.Result, v values) attempt {
	p := v.pass
	a := attempt{grade: Passed, output: p.Output, usage: p.Usage, durationMS: p.DurationMS, cached: p.Hits > 0, outage: p.Outage()}
	switch {
	case !p.Ended():
		a.grade, a.why = Unfinished, wording.Join(": ", "the row is "+string(row.Status), p.Error)
	case p.Withheld != "":
		a.grade, a.why = Errored, fmt.Sprintf("the step %s was skipped, as an evaluation sends no request that may change something; add --send, or --stub for that step", p.Withheld)
	case p.Status == event.Failed && p.Code == event.Verdict:
		a.grade, a.why, a.ran = Wrong, p.Error, true
	case p.Status == event.Failed:
		a.grade, a.why = Errored, p.Error
		a.ownFault = p.Code == event.UnusableReply || p.Code == event.Unresolved
	default:
		a.ran = true
		s.compare(&a, row, v)
		s.test(&a, v)
	}
	return a
}

func (s *scorer) compare(a *attempt, row *batch.Result, v values) {
	for i, e := range s.expects {
		got, err := v.get(s.expected[i])
		a.answers = append(a.answers, answer{got, err != nil})
		if want := row.Cell(e.column); err != nil {
			a.wrong("%s has no value: %v", e.name, err)
		} else if canonical(got) != canonical(want) {
			a.wrong("%s is %.200q, not %.200q", e.name, got, want)
		}
	}
}

func (s *scorer) test(a *attempt, v values) {
	maps.DeleteFunc(s.unseen, func(side string, _ bool) bool {
		_, err := v.get(s.sides[side])
		return err == nil
	})
	for _, k := range s.checks {
		holds, err := k.Eval(func(side string) (string, error) {
			if ref, named := s.sides[side]; named {
				return v.get(ref)
			}
			return side, nil // a number
		})
		if err != nil {
			a.wrong("%s does not hold: %v", k.text, err)
		} else if !holds {
			a.wrong("%s does not hold", k.text)
		}
	}
}
