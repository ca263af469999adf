package llm

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"braidrun/pkg/internal/jsoncheck"
)

func loaded(t *testing.T, text string) (*Replies, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "replies.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadReplies(file)
}

func TestRepliesGoByItemThenByCall(t *testing.T) {
	replies, err := loaded(t, `
one: 1.10
list: [a, b]
each[1]/inner: exact
inner: [[a0, a1], [b0], [c0, c1]]
data: {z: 1, a: [no, "2"]}
"list:evaluate": fine`)
	r := newRig(t, Options{Replies: replies})
	r.must(err)
	for _, c := range [][2]string{{"one", "1.10"}, {"list", "a"}, {"list", "b"}, {"list", "b"}, {"list[1]", "b"}, {"list[0]", "a"},
		{"each[2]/inner", "c0"}, {"each[1]/inner", "exact"}, {"each[2]/inner", "c1"}, {"data", `{"z":1,"a":["no","2"]}`},
		{"list[3] :evaluate", "fine"}, {"other", "[mock reply from bot for other]"}} {
		path, suffix, _ := strings.Cut(c[0], " ")
		reply, err := r.Mock(Cue{Path: path, Suffix: suffix, Agent: "bot"})
		r.must(err)
		equal(t, reply.Text, c[1])
	}
	r.calls(0)
}

func TestFaultsOfARepliesFileAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"": "is empty", "```yaml": "not valid YAML", "- a": "expected a mapping", "draft: []": "is empty", "draft: !eror x": "unknown tag", "draft: !tools [x]": "takes a list",
		"draft: a\ndraft: b": "already defined", "draft: &a [*a]": "itself", "\ndrafts: x": `:2: "drafts" matches no step that calls a model; did you mean "draft"?`,
		"'drat[1]:evaluate': x": `"drat:evaluate"`, "'draft:judge': x": `"draft:judge"`, "'': x": "matches no step",
		"draft: x\n'draft[1]:evaluate': x\n'[3]/draft': x": "",
	} {
		replies, err := loaded(t, text)
		if err == nil {
			err = replies.Check([]string{"draft", "draft:evaluate"})
		}
		if want == "" {
			equal(t, err, nil)
		} else {
			failsWith(t, err, want)
		}
	}
}

func TestRecordedRepliesComeBackAsTheyWere(t *testing.T) {
	file := filepath.Join(t.TempDir(), "replies.yaml")
	recorder, err := NewRecorder(file, false, func(text string) string { return text })
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", " ", "\n", "\r\n", "\t", ":", "#", "- ", "!error", "null", "1e3", `"`, "'", "é", "😀", "\x00", "\u2028", "{", "---", "|"}
	texts := make([]string, 400)
	for i := range texts {
		for range random.IntN(8) {
			texts[i] += pieces[random.IntN(len(pieces))]
		}
		texts[i] = strings.TrimSpace(texts[i])
		recorder.Add("s["+strconv.Itoa(i/2)+"]", "", Message{Text: texts[i]})
	}
	recorder.Add("t", "", Message{Calls: []ToolCall{{Name: "f", Arguments: `{"a": 1}`}}})
	equal(t, recorder.Save(), nil)
	replies, err := LoadReplies(file)
	r := newRig(t, Options{Replies: replies})
	r.must(err)
	for i, text := range texts {
		reply, err := r.Mock(Cue{Path: "s[" + strconv.Itoa(i/2) + "]"})
		r.must(err)
		equal(t, reply.Text, text)
	}
	reply, _ := r.Mock(Cue{Path: "t"})
	equal(t, callsOf(Reply{Message: reply}), `call_0:f{"a": 1} `)
}

// A batch's recording is written and read a row at a time, whatever order its rows end in.
func TestALargeRecordingGoesByRow(t *testing.T) {
	const rows = 1500
	file := filepath.Join(t.TempDir(), "replies.yaml")
	text := func(attempt string, row int) string {
		return strings.Repeat(attempt+strconv.Itoa(row)+"\n", 200) + "end"
	}
	record := func(attempt string, resumed bool, which []int) {
		recorder, err := NewRecorder(file, resumed, func(text string) string { return text })
		equal(t, err, nil)
		for _, row := range which {
			path := "[" + strconv.Itoa(row) + "]"
			recorder.Add(path+"/"+attempt, "d", Message{Text: text(attempt, row)})
			recorder.EndRow(path)
			equal(t, len(recorder.open), 0)
		}
		equal(t, recorder.Save(), nil)
	}
	record("a", false, rand.New(rand.NewPCG(1, 2)).Perm(rows))
	record("b", true, []int{7, rows})

	replies, err := LoadReplies(file)
	r := newRig(t, Options{Replies: replies})
	r.must(err)
	equal(t, len(replies.entries), 0)
	failsWith(t, replies.Check([]string{"a"}), `"b" matches no step`)
	for row := range rows {
		path := "[" + strconv.Itoa(row) + "]"
		reply, err := r.Mock(Cue{Path: path + "/a", Asked: func() string { return "d" }})
		r.must(err)
		equal(t, reply.Text, text("a", row))
		replies.EndRow(path)
		equal(t, len(replies.plays), 0)
	}
	reply, _ := r.Mock(Cue{Path: "[7]/b"})
	equal(t, reply.Text, text("b", 7))
	equal(t, replies.Drifted(), nil)
	_, err = r.Mock(Cue{Path: "[3]/a", Asked: func() string { return "other" }})
	failsWith(t, err, "replies.yaml:614: the prompt of [3]/a")
	_, err = r.Mock(Cue{Path: "[8]/b"})
	failsWith(t, err, "has no reply for [8]/b")
}

func TestMockAnswersFitTheirSchema(t *testing.T) {
	r := newRig(t, Options{Mock: true})
	for text := range strings.Lines(`{"type":"object","properties":{"n":{"type":"integer","minimum":3,"exclusiveMaximum":9},"e":{"enum":["a"]}},"required":["n","more"]}
		{"type":"array","minItems":3,"uniqueItems":true,"items":{"type":"string","minLength":6,"maxLength":8}}
		{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}
		{"type":"string","pattern":"^[A-Z]{2}-\\d+(x|y)$"}
		{"type":["null","boolean"]}
		{"$defs":{"n":{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/n"}}},"required":["kids"]}},"$ref":"#/$defs/n"}
		{"allOf":[{"properties":{"a":{"const":1}},"required":["a"]},{"properties":{"b":{"anyOf":[{"type":"integer","multipleOf":5},{"type":"null"}]}},"required":["b"]}]}`) {
		schema, err := jsoncheck.Compile(text)
		r.must(err)
		reply, _ := r.Mock(Cue{Schema: json.RawMessage(text)})
		if _, err := schema.Extract(reply.Text); err != nil {
			t.Errorf("%s: %s: %v", text, reply.Text, err)
		}
	}
}
