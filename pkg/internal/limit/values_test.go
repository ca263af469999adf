package limit

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

func valuesIn(n *yaml.Node) (count int) {
	switch n.Kind {
	case yaml.SequenceNode:
		count = len(n.Content)
	case yaml.MappingNode:
		count = len(n.Content) / 2
	}
	for _, child := range n.Content {
		count += valuesIn(child)
	}
	return count
}

func sameAsLibrary(t *testing.T, text string) {
	t.Helper()
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	c := counter{text: text}
	c.countTo(math.MaxInt)
	if want := valuesIn(&doc); c.values != want {
		t.Fatalf("counted %d, want %d, in:\n%s", c.values, want, text)
	}
}

func TestCountsWhatPeopleWrite(t *testing.T) {
	for _, text := range []string{
		"%YAML 1.1\n---\n  a: 1\n  b: [1, 2,]\n",
		"a: it's\n  \"not quoted, [nor a list\nb: [1, 2] # c: [3, 4]\n",
		"- a: | # b: c\n    - x: [1, 2]\n\n    \"\n  b: >-\n    '\n- - 1\n  -\n",
		"a: &x !!seq [1, {}, [], http://x/#y, it's]\nb: *x\n<<: {c, d}\n",
		"a:\n- 1\n- b:\n    far in\n  c: 2\nd: -1\n",
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			sameAsLibrary(t, strings.ReplaceAll(text, "\n", end))
		}
	}
}

func TestCountsRandomTrees(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "b", " ", ",", ": ", "- ", "[", "]", "{", "}", " #", "'", `"`, `\`, "|", "&"}
	word := func(extra ...string) string {
		text, from := "w", append(extra, pieces...)
		for range random.IntN(5) {
			text += from[random.IntN(len(from))]
		}
		return text
	}
	var tree func(depth int) any
	tree = func(depth int) any {
		list, mapping := []any{}, map[string]any{}
		for range random.IntN(depth + 1) {
			item := tree(depth - 1)
			list, mapping[word()] = append(list, item), item
		}
		return []any{list, mapping, word("\n", "\n")}[random.IntN(3)]
	}
	for range 2000 {
		value := map[string]any{"top": tree(4)}
		for _, marshal := range []func(any) ([]byte, error){yaml.Marshal, json.Marshal} {
			text, err := marshal(value)
			if err != nil {
				t.Fatal(err)
			}
			sameAsLibrary(t, string(text))
		}
	}
}

func TestPastValues(t *testing.T) {
	most := "[" + strings.Repeat("1,", Values)
	if _, past := PastValues(most + "]"); past {
		t.Error("refused the most values")
	}
	if offset, past := PastValues(most + "2]"); !past || offset != len(most) {
		t.Errorf("got %d, %v for one value more", offset, past)
	}
	if _, past := PastValues("a: |\n  " + most + "2]"); past {
		t.Error("counted the commas of a text")
	}
}
