package terminal

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"braidrun/pkg/workflow/diag"
)

func fault(name, line string, col, length int32) diag.List {
	return diag.List{{Source: &diag.Source{Name: name, Text: "first\n" + line + "\n"}, Pos: diag.Pos{Line: 2, Col: col, Len: length},
		Severity: diag.Error, Code: diag.UnknownKey, Message: "100% wrong", Hint: "try ##[this]"}}
}

func written(t *testing.T, list diag.List, format string) string {
	t.Helper()
	var out strings.Builder
	if err := Diagnostics(&out, list, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestUnderline(t *testing.T) {
	long := strings.Repeat("x", 5000)
	for _, c := range []struct {
		line        string
		col, length int32
		shown, mark string
	}{
		{"key: bad value", 6, 3, "key: bad value", "     ^~~"},
		{"key: bad value", 6, 0, "key: bad value", "     ^~~~~~~~~"},
		{"名前: 悪い", 5, 2, "名前: 悪い", "      ^~~~"},
		{"\ta:\tb", 5, 1, "    a:    b", "          ^"},
		{"a: \x1b[2Jb", 8, 1, "a: b", "   ^"},
		{"a:", 9, 4, "a:", "  ^"},
		{long + "bad" + long, 5001, 3, "…" + long[:38] + "bad" + long[:71] + "…", strings.Repeat(" ", 39) + "^~~"},
	} {
		got := strings.Split(written(t, fault("f.yaml", c.line, c.col, c.length), "text"), "\n")
		if got[1] != " 2 | "+c.shown || got[2] != "   | "+c.mark {
			t.Errorf("%.40q:\n%s", c.line, strings.Join(got, "\n"))
		}
	}
}

func TestFormats(t *testing.T) {
	t.Setenv("GITHUB_WORKSPACE", "")
	list := fault("my dir/a,b.yaml", "key: bad", 6, 3)
	for format, want := range map[string]string{
		"text":   "my dir/a,b.yaml:2:6: error: 100% wrong [unknown-key]\n 2 | key: bad\n   |      ^~~\n   hint: try ## [this]\n",
		"github": "::error file=my dir/a%2Cb.yaml,line=2,col=6,endColumn=9,title=unknown-key::100%25 wrong%0Atry ## [this]\n",
	} {
		if got := written(t, list, format); got != want {
			t.Errorf("%s:\n%s", format, got)
		}
	}
	var findings []Finding
	report := written(t, list, "json")
	want := Finding{"my dir/a,b.yaml", 2, 6, 9, diag.Error, diag.UnknownKey, "100% wrong", "try ##[this]"}
	if err := json.Unmarshal([]byte(report), &findings); err != nil || findings[0] != want || isCommand(report) {
		t.Errorf("json: %v\n%s", err, report)
	}
	if got := written(t, nil, "json"); got != "[]\n" {
		t.Errorf("json of nothing: %s", got)
	}
	got := gjson.Get(written(t, list, "sarif"), `runs.0.results.0.[ruleId,level,locations.0.physicalLocation]|@ugly`).Raw
	if got != `["unknown-key","error",{"artifactLocation":{"uri":"my%20dir/a,b.yaml"},"region":{"startLine":2,"startColumn":6,"endColumn":9}}]` {
		t.Errorf("sarif: %s", got)
	}
	if err := Diagnostics(&strings.Builder{}, list, "xml"); err == nil {
		t.Error("an unknown format was accepted")
	}
}
