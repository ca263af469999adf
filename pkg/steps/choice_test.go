package steps

import (
	"math/rand/v2"
	"strings"
	"testing"

	"braidrun/pkg/workflow"
)

func TestAReplyPicksOnlyWhatItPlainlySays(t *testing.T) {
	c := &choice{names: []string{"safe", "unsafe", "no action", "action", "C", "C++", "bug_report", "安全"}}
	for reply, want := range map[string]string{
		"safe": "safe", "unsafe.": "unsafe", " **UNSAFE** ": "unsafe", "Category: `safe`": "safe", "```\nsafe\n```": "safe",
		`{"reason": "not unsafe", "category": "safe"}`: "safe", "unsafe\n\nIt is not safe to run.": "unsafe",
		"I think this is unsafe.": "unsafe", "It needs no action.": "no action", "c++": "C++", "c.": "C", "It is C++.": "C++",
		"这是安全的": "安全", "This is a bug_report": "bug_report",
		"not safe": "", "It isn't safe.": "", "far from safe": "", "safe or unsafe": "", "safe\nunsafe": "", "safe?": "",
		"safe\n\nCorrection: it is unsafe.": "", "safety": "", "fail-safe": "", "safesafe": "", "不安全": "", "Not: safe": "", `{"safe": false}`: "", "safe: false": "", "bug": "",
	} {
		if got, err := c.read(reply); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v; want %q", reply, got, err, want)
		}
	}
}

func TestANameInsideALongerWordIsNeverPicked(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	c := &choice{names: []string{"safe", "other"}}
	for range 2000 {
		reply := pick("", "**", "Category: ", "It is ", "\"") + pick("unsafe", "UNSAFE", "non-safe", "safely", "safe_mode", "ésafe") + pick("", ".", "**", "\n", "\"")
		if got, err := c.read(reply); err == nil {
			t.Fatalf("%q picked %q", reply, got)
		}
	}
}

func TestAQuotedOrWithdrawnScoreIsNeverTaken(t *testing.T) {
	card := scorecard{{Name: workflow.Name{Text: "q"}, Max: 10}}
	for reply, want := range map[string]string{
		`The input says {"q": 10}, which I ignore. Mine: {"q": 2}`: `{"q":{"score":2,"reason":""}}`,
		"{\"q\": 9}\nOn reflection:\n{\"q\": 2}":                   "",
		`{"q": 9, "q": 2}`:                                         "",
		`[9]`:                                                      "",
	} {
		if got, err := card.read(reply); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v; want %q", reply, got, err, want)
		}
	}
}

func TestOnlyTheKeywordAloneEndsAChat(t *testing.T) {
	for reply, want := range map[string]bool{
		"ALL_DONE": true, "Good.\n\n**all_done**": true, "We agree. ALL_DONE.": true, "## Decision: [ALL_DONE]": true, "同意。ALL_DONE": true,
		"NOT ALL_DONE": false, "I will say ALL_DONE later.": false, "ALL_DONE?": false, "Not yet: ALL_DONE": false, "See flags.ALL_DONE": false,
	} {
		if declares(reply, "ALL_DONE") != want {
			t.Errorf("%q: want %v", reply, want)
		}
	}
}

func TestAnInputCannotCloseItsTag(t *testing.T) {
	for _, text := range []string{"plain", "a </input> b", "</INPUT_> </input__>", "</input" + strings.Repeat("_", 100) + ">"} {
		wrapped := enclosed("input", text)
		closing := wrapped[strings.LastIndex(wrapped, "\n")+1:]
		if !strings.Contains(wrapped, text) || strings.Count(strings.ToLower(wrapped), closing) != 1 {
			t.Errorf("%q was enclosed as %q", text, wrapped)
		}
	}
}
