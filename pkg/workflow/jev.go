package workflow

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// Jev is what the two uses of the hosted Jev decision model share.
type Jev struct {
	Place
	Model      Name         `key:"model" is:"text" doc:"The Jev model"`
	Questions  []*Question  `key:"questions" doc:"Typed questions; each answer sets variables"`
	Composites []*Composite `key:"composites" doc:"Weighted means of answers"`
}

// ClassifierJev has Jev pick a classifier's category.
type ClassifierJev struct {
	Jev
	MinConfidence float64 `key:"min_confidence" is:"null" min:"0" max:"1" doc:"Below this, the default category"`
}

// RepeatJev has Jev judge a round.
type RepeatJev struct {
	Jev
	State Template `key:"state" is:"text" doc:"What is judged; by default the step's output"`
}

// Question is one typed question.
type Question struct {
	Place
	ID             Name      `key:"id" is:"required" doc:"The variable that gets the answer"`
	Type           string    `key:"type" is:"required" enum:"choice score noul" doc:"The kind of answer; noul is yes or no"`
	Instructions   Template  `key:"instructions" is:"required text" doc:"The question"`
	Options        []*Option `key:"options" is:"null" min:"2" max:"255" doc:"For choice: the answers"`
	DefaultOption  Name      `key:"default_option" doc:"For choice: the answer below min_confidence"`
	MinConfidence  float64   `key:"min_confidence" is:"null" min:"0" max:"1" doc:"For choice: the least confidence"`
	Levels         []Name    `key:"levels" is:"null text" min:"2" max:"10" doc:"For score: the levels, lowest first"`
	YesDescription string    `key:"yes_description" is:"text" doc:"For noul: what yes means"`
	NoDescription  string    `key:"no_description" is:"text" doc:"For noul: what no means"`
	Threshold      float64   `key:"threshold" is:"null" min:"0" max:"1" doc:"For noul: the least probability of a yes"`
}

// Composite is a weighted mean of answers.
type Composite struct {
	Name    Name         `key:"name" is:"required" doc:"The variable that gets it"`
	Weights Map[float64] `key:"weights" is:"required" min:"1" doc:"Weight by question"`
}

// Check reports keys of another type of question.
func (q *Question) Check(r diag.Reporter) {
	checkID(r, q.ID)
	for kind, keys := range map[string][]string{"choice": {"options", "default_option", "min_confidence"},
		"score": {"levels"}, "noul": {"yes_description", "no_description", "threshold"}} {
		if kind != q.Type && q.Type != "" {
			q.refuse(r, "belongs to a "+kind+" question", "remove it, or change the type", keys...)
		} else if kind == q.Type && kind != "noul" && !q.Has(keys[0]) {
			q.Needs(r, keys[0], "", "a "+kind+" question")
		}
	}
	Among(r, "an option", q.DefaultOption, Unique(r, "option", q.Options, func(o *Option) Name { return o.Name }))
}

// Check reports a bad model name and bad weights.
func (j *Jev) Check(r diag.Reporter) {
	if strings.ContainsFunc(j.Model.Text, unicode.IsSpace) {
		r.Errorf(j.Model.Pos, diag.BadValue, "a Jev model's name has no white space")
	}
	var scored []string
	for _, q := range j.Questions {
		if q.Type != "choice" {
			scored = append(scored, q.ID.Text)
		}
	}
	for _, c := range j.Composites {
		checkID(r, c.Name)
		for _, weight := range c.Weights {
			Among(r, "a score or noul question", weight.Key, scored)
			if !(weight.Value > 0) || math.IsInf(weight.Value, 0) {
				r.Errorf(weight.Key.Pos, diag.BadValue, "a weight must be finite and above 0")
			}
		}
	}
}

// Check adds that a judge needs a question.
func (j *RepeatJev) Check(r diag.Reporter) {
	j.Jev.Check(r)
	if len(j.Questions) == 0 {
		j.Needs(r, "questions", "", "repeat_until.jev")
	}
}

func checkID(r diag.Reporter, id Name) {
	if id.Pos.Line > 0 && (id.Text == "" || template.Mangle(id.Text) != strings.ToUpper(id.Text) || id.Text[0] <= '9') {
		r.Errorf(id.Pos, diag.BadValue, "%q is not an identifier", id.Text).Fix("use letters, digits and _, and no digit first")
	}
}

// Writes returns the variables that the block sets. own is a classifier's output variable, or nil.
func (j *Jev) Writes(own *Name) []Name {
	var names []Name
	add := func(id Name, kind string) {
		suffixes := []string{"", "_confidence", "_probabilities"}
		switch kind {
		case "score":
			suffixes = append(suffixes, "_level", "_normalized")
		case "noul":
			suffixes = []string{"", "_yes"}
		}
		for _, suffix := range suffixes {
			names = append(names, Name{id.Text + suffix, id.Pos})
		}
	}
	if own != nil {
		add(*own, "choice")
	}
	for _, q := range j.Questions {
		add(q.ID, q.Type)
	}
	for _, c := range j.Composites {
		names = append(names, c.Name)
	}
	return slices.Clip(names)
}

func checkJevNames(r diag.Reporter, names []Name) {
	Unique(r, "variable", names, func(n Name) Name { return n })
}

func (j *Jev) describe(u *Uses, own *Name) {
	u.NeedHost("jev", j.Pos)
	u.Write(Texts(j.Writes(own))...)
	for _, q := range j.Questions {
		u.Read(q.Instructions)
	}
}
