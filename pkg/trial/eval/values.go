package eval

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"braidrun/pkg/condition"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/plan"
	"braidrun/pkg/runner"
	"braidrun/pkg/trial/outcome"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// resultName stands for a row's result.
const resultName = "output"

// source is the kind of value that a name stands for.
type source int

const (
	fromResult source = iota
	fromVariable
	fromStep
	fromField // of the result, unless the row has set a variable that its workflow does not declare
)

// reference is a name in --expect or --check, as one workflow understands it.
type reference struct {
	source
	name string
	path jsontext.Path
}

// resolve finds what a name stands for: the result, a variable, a top-level step, or a field of the result.
// given has the variables that a row starts with. It is nil for --expect, which is about what the workflow makes.
func resolve(w *runner.Workflow, text string, given map[string]string) (reference, error) {
	p := w.Plan
	isVariable := func(name string) bool {
		_, isGiven := given[name]
		return isGiven || slices.ContainsFunc(p.Writes, func(write *plan.Write) bool { return write.Name == name }) ||
			given != nil && p.Names.Known(name)
	}
	ref := template.Angled(text)
	switch {
	case ref != nil && ref.Source == template.Variable:
		text = ref.Name
	case ref != nil && p.Node(ref.Name) != nil:
		return reference{fromStep, ref.Name, ref.Path}, nil
	}
	name, path, known := jsontext.Split(text, func(name string) bool { return name == resultName || isVariable(name) || p.Node(name) != nil })
	switch {
	case known && name == resultName && ref == nil:
		return reference{fromResult, name, path}, nil
	case known && isVariable(name):
		return reference{fromVariable, name, path}, nil
	case known:
		return reference{fromStep, name, path}, nil
	}
	if field, err := jsontext.ParsePath("." + text); err == nil && ref == nil && w.Bundle.Spells(name) {
		return reference{fromField, name, field}, nil
	}
	names := []string{resultName}
	for _, n := range p.Nodes {
		names = append(names, n.Name)
	}
	hint := "write output, output.FIELD, a step, or a variable that a step sets"
	if near := diag.Nearest(name, append(names, p.Names.All()...)); near != "" && near != name {
		hint = fmt.Sprintf("did you mean %q?", near)
	}
	return reference{}, fmt.Errorf("%s gives no value named %q; %s", w.Bundle.Name, name, hint)
}

// values are what one row left. They never hold a column of --expect, whatever its name.
type values struct {
	pass  *outcome.Pass
	start map[string]string // the variables that the row began with
}

// get returns a value. Its error is a *condition.Absent only if the row tells that there is none: a failed
// step does not, nor a text that is no JSON.
func (v values) get(ref reference) (text string, err error) {
	switch ref.source {
	case fromResult:
		text = v.pass.Output
	case fromStep:
		step := v.pass.Step(ref.name)
		if step.Status == event.Failed {
			return "", fmt.Errorf("the step %s failed", ref.name)
		}
		text = step.Output
	case fromField:
		text = v.pass.Output
		if value, set := v.pass.Set[ref.name]; set {
			text, ref.path = value, ref.path[1:]
		}
	case fromVariable:
		text, err = v.variable(ref.name)
	}
	if err != nil {
		return "", &condition.Absent{Err: err}
	}
	value, err := ref.path.Get(text)
	skipped := ref.source == fromStep && text == ""
	if err != nil && (skipped || jsontext.IsContainer(jsontext.Unfence(text))) {
		err = &condition.Absent{Err: err}
	}
	return value, err
}

func (v values) variable(name string) (string, error) {
	if why, missed := v.pass.Missed[name]; missed {
		return "", errors.New(why)
	}
	if text, set := v.pass.Set[name]; set {
		return text, nil
	}
	if text, set := v.start[name]; set {
		return text, nil
	}
	return "", fmt.Errorf("nothing has set the variable %s", name)
}

// emptyCell is how a cell says that the right answer is the empty text. A cell with nothing in it has no label.
const emptyCell = `""`

// plainNumber leaves out codes such as 007, and exponents that would take long to spell out.
var plainNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^-?(0|[1-9]\d{0,99})(\.\d{1,100})?(e[-+]?\d{1,2})?$`)
})

// canonical returns a text that is the same for two answers that mean the same: without the space around
// it, in lower case, a number by its value, and JSON by its members.
func canonical(text string) string {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	if doc := jsontext.Unfence(text); jsontext.IsContainer(doc) {
		return canonicalJSON(gjson.Parse(doc))
	}
	text = strings.ToLower(norm.NFC.String(width.Fold.String(text)))
	if text == emptyCell {
		return ""
	}
	if !plainNumber().MatchString(text) {
		return text
	}
	number, _ := new(big.Rat).SetString(text)
	digits, _ := number.FloatPrec()
	return number.FloatString(digits)
}

func canonicalJSON(value gjson.Result) string {
	if !value.IsArray() && !value.IsObject() {
		return jsontext.Quote(canonical(cmp.Or(value.Str, value.Raw)))
	}
	var members []string
	for key, member := range value.ForEach {
		name := ""
		if value.IsObject() {
			name = jsontext.Quote(key.Str) + ":"
		}
		members = append(members, name+canonicalJSON(member))
	}
	if value.IsArray() {
		return jsontext.Array(members)
	}
	slices.Sort(members)
	return "{" + strings.Join(members, ",") + "}"
}
