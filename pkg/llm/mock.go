package llm

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsoncheck"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/limit"
)

// Cue is what a mock answer is made from.
type Cue struct {
	// Path is the step's, and Suffix what follows it in a replies file, such as ":evaluate".
	Path, Suffix string
	// Fallback, if set, is a path whose replies serve if the file has none under those.
	Fallback string
	Agent    string
	// Asked returns a digest of the prompt, which a recorded reply must have been given for. It may be nil.
	Asked func() string
	// Fitting is an answer that the asker will accept. With none, the answer fits Schema, if there is one.
	Fitting string
	Schema  json.RawMessage
}

// Mock answers offline: from --replies if that names the step, else with a made-up answer that
// depends on the cue alone.
func (c *Client) Mock(cue Cue) (Message, error) {
	if r := c.options.Replies; r != nil {
		n, err := r.answer(cue)
		if err != nil {
			return Message{}, err
		} else if n != nil {
			return scripted(n)
		}
	}
	text := cue.Fitting
	if text == "" && cue.Schema != nil {
		root := gjson.ParseBytes(cue.Schema)
		text = sampler{root: root}.value(root, 0, 0)
	}
	shaped := text != ""
	text = cmp.Or(text, MockText(cue.Agent, cue.Path+cue.Suffix))
	c.options.Replies.noteMadeUp(MadeUp{Path: cue.Path, Suffix: cue.Suffix, Text: text, Shaped: shaped})
	return Message{Role: Assistant, Text: text}, nil
}

// MockText is the made-up answer to a question that any text fits.
func MockText(agent, path string) string { return "[mock reply from " + agent + " for " + path + "]" }

// sampler makes up JSON that fits a schema.
type sampler struct{ root gjson.Result }

// Below optionalDepth only what is required is made, so that a schema that refers to itself ends.
const optionalDepth, deepest, mostItems = 5, 16, 1000

// value returns a value of the schema. Different variants differ where the schema allows.
func (s sampler) value(schema gjson.Result, depth, variant int) string {
	if depth > deepest {
		return "null"
	}
	keys := map[string]gjson.Result{}
	s.flatten(schema, keys, depth)
	if choices := keys["enum"].Array(); len(choices) > 0 {
		return choices[variant%len(choices)].Raw
	}
	if fixed, ok := keys["const"]; ok {
		return fixed.Raw
	}
	kinds := keys["type"].Array()
	kind := ""
	if len(kinds) > 0 {
		kind = kinds[max(slices.IndexFunc(kinds, func(k gjson.Result) bool { return (k.Str == "null") == (depth > optionalDepth) }), 0)].Str
	}
	switch {
	case kind == "null":
		return "null"
	case kind == "boolean":
		return strconv.FormatBool(variant%2 == 0)
	case kind == "integer" || kind == "number":
		return sampleNumber(keys, kind == "integer", variant)
	case kind == "object" || kind == "" && (keys["properties"].Exists() || keys["required"].Exists()):
		return s.object(keys, depth, variant)
	case kind == "array" || kind == "" && keys["items"].Exists():
		return s.array(keys, depth)
	}
	return jsontext.Quote(sampleText(keys, variant))
}

// flatten gathers a schema's keywords with those of what it refers to and combines.
func (s sampler) flatten(schema gjson.Result, keys map[string]gjson.Result, depth int) {
	var parts []gjson.Result
	schema.ForEach(func(key, value gjson.Result) bool {
		switch old, had := keys[key.Str]; {
		case key.Str == "$ref":
			parts = append(parts, jsoncheck.Target(s.root, value.Str))
		case key.Str == "allOf":
			parts = append(parts, value.Array()...)
		case key.Str == "anyOf" || key.Str == "oneOf":
			parts = append(parts, value.Get("0"))
			if depth > optionalDepth {
				parts[len(parts)-1] = value.Get("@reverse.0") // where null usually is
			}
		case !had:
			keys[key.Str] = value
		case key.Str == "properties":
			keys[key.Str] = gjson.Get("["+value.Raw+","+old.Raw+"]", "@join")
		case key.Str == "required":
			keys[key.Str] = gjson.Get("["+old.Raw+","+value.Raw+"]", "@flatten")
		}
		return true
	})
	for _, part := range parts {
		if depth < deepest {
			s.flatten(part, keys, depth+1)
		}
	}
}

func (s sampler) object(keys map[string]gjson.Result, depth, variant int) string {
	var required, members []string
	for _, name := range keys["required"].Array() {
		required = append(required, name.Str)
	}
	add := func(name string, schema gjson.Result) {
		members = append(members, jsontext.Quote(name)+":"+s.value(schema, depth+1, variant))
	}
	keys["properties"].ForEach(func(name, schema gjson.Result) bool {
		if depth < optionalDepth && schema.Type != gjson.False || slices.Contains(required, name.Str) {
			add(name.Str, schema)
		}
		required = slices.DeleteFunc(required, func(other string) bool { return other == name.Str })
		return true
	})
	for _, name := range required {
		add(name, keys["additionalProperties"])
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (s sampler) array(keys map[string]gjson.Result, depth int) string {
	fixed := keys["prefixItems"].Array()
	if keys["items"].IsArray() {
		fixed = keys["items"].Array()
	}
	count := max(int(keys["minItems"].Int()), len(fixed))
	if most, capped := keys["maxItems"]; depth < optionalDepth && (!capped || most.Int() > 0) {
		count = max(count, 1)
	}
	items := make([]string, min(count, mostItems))
	for i := range items {
		schema := keys["items"]
		if i < len(fixed) {
			schema = fixed[i]
		}
		items[i] = s.value(schema, depth+1, i)
	}
	return jsontext.Array(items)
}

// sampleNumber prefers the top of a range, so that a score passes the gate behind it.
func sampleNumber(keys map[string]gjson.Result, whole bool, variant int) string {
	step := cmp.Or(keys["multipleOf"].Num, 1)
	low, high := math.Inf(-1), math.Inf(1)
	if v, ok := keys["minimum"]; ok {
		low = v.Num
	}
	if v, ok := keys["maximum"]; ok {
		high = v.Num
	}
	if v, ok := keys["exclusiveMinimum"]; ok {
		low = math.Nextafter(v.Num, high)
	}
	if v, ok := keys["exclusiveMaximum"]; ok {
		high = math.Nextafter(v.Num, low)
	}
	n := (math.Floor(high/step) - float64(variant)) * step
	if math.IsInf(high, 1) {
		n = (math.Ceil(max(low, 1)/step) + float64(variant)) * step
	} else if n < low {
		n = math.Floor(high/step) * step
		if n < low && !whole {
			n = (low + high) / 2
		}
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

func sampleText(keys map[string]gjson.Result, variant int) string {
	least := min(int(keys["minLength"].Int()), limit.Text)
	if pattern, err := syntax.Parse(keys["pattern"].Str, syntax.Perl); err == nil && keys["pattern"].Exists() {
		if text := matching(pattern, 1); utf8.RuneCountInString(text) >= least {
			return text
		}
		return matching(pattern, least)
	}
	switch keys["format"].Str {
	case "date":
		return "2000-01-01"
	case "date-time":
		return "2000-01-01T00:00:00Z"
	case "email":
		return "mock@example.com"
	case "uri":
		return "https://example.com/mock"
	}
	text := "mock"
	if variant > 0 {
		text = strconv.Itoa(variant) + text
	}
	text += strings.Repeat(".", max(least-len(text), 0))
	if most, ok := keys["maxLength"]; ok {
		text = text[:max(min(int(most.Int()), len(text)), 0)]
	}
	return text
}

// Capturing returns a text for a mock answer in which the pattern's first group, or with none all
// of it, is value. Whether value can stand there is for the caller to test.
func Capturing(pattern, value string) string {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || re.MaxCap() == 0 {
		return value
	}
	var fill func(*syntax.Regexp)
	fill = func(re *syntax.Regexp) {
		if re.Op == syntax.OpCapture && re.Cap == 1 {
			*re = syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune(value)}
		}
		for _, part := range re.Sub {
			fill(part)
		}
	}
	fill(re)
	return matching(re, 1)
}

// matching returns a text that the pattern matches, with each open repeat taken n times.
func matching(re *syntax.Regexp, n int) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		if slices.Equal(re.Rune, []rune("\t\n\f\r  ")) { // \s
			return " "
		}
		for span := range slices.Chunk(re.Rune, 2) {
			if span[1] >= '0' {
				return string(max(span[0], '0'))
			}
		}
		return string(re.Rune[:min(len(re.Rune), 1)])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "m"
	case syntax.OpStar, syntax.OpPlus:
		return strings.Repeat(matching(re.Sub[0], 1), n)
	case syntax.OpRepeat:
		return strings.Repeat(matching(re.Sub[0], 1), re.Min)
	case syntax.OpCapture, syntax.OpAlternate:
		return matching(re.Sub[0], n)
	case syntax.OpConcat:
		var b strings.Builder
		for _, part := range re.Sub {
			b.WriteString(matching(part, n))
		}
		return b.String()
	}
	return ""
}
