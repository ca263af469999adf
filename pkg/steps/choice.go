package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/steps/agent"
)

// choice has a model pick one of some names.
type choice struct {
	noun                string // what the names are: "category"
	names, descriptions []string
	instructions, input string
}

func (c *choice) offer(name, description string) {
	c.names, c.descriptions = append(c.names, name), append(c.descriptions, strings.TrimSpace(description))
}

// choose returns the name that the agent picked, as the workflow spells it.
func (st *Steps) choose(ctx context.Context, s *executor.Scope, agentName string, c *choice) (string, error) {
	warnIfBlank(s, c.input)
	prompt := c.prompt()
	s.Input(prompt)
	return st.ask(ctx, s, agentName, agent.Question{Prompt: prompt, Decision: true, Check: c.read, Mock: c.names[0]})
}

func (c *choice) prompt() string {
	lines := make([]string, len(c.names))
	for i, name := range c.names {
		lines[i] = entry(name, c.descriptions[i])
	}
	return agent.Paragraphs("Choose the one "+c.noun+" that fits the input best.", strings.Join(lines, "\n"),
		strings.TrimSpace(c.instructions), enclosed("input", c.input), "Reply with the name of the "+c.noun+" and nothing else.")
}

// read returns the name that a reply gives. A wrong pick sends work down the wrong path and asking
// again is cheap, so a reply that is in any doubt is refused.
func (c *choice) read(reply string) (string, error) {
	first, _, _ := strings.Cut(jsontext.Unfence(reply), "\n")
	if name, ok := c.named(soleValue(reply)); ok {
		return name, nil
	}
	if name, ok := c.named(first); ok && !c.listed(reply, name) {
		return name, nil
	}
	mentioned, rest := c.mentions(reply)
	if len(mentioned) == 1 && !denies(rest) {
		return mentioned[0], nil
	}
	return "", fmt.Errorf("it must be just one of these names: %s", strings.Join(c.names, ", "))
}

// named returns the name that a text is, apart from its dress.
func (c *choice) named(text string) (string, bool) {
	text = strings.TrimSpace(text)
	if slices.Contains(c.names, text) {
		return text, true
	}
	// "C" and "C++" differ only by what counts as dress elsewhere, so the nearer likeness goes first.
	for _, same := range []func(a, b string) bool{strings.EqualFold, says} {
		like := slices.DeleteFunc(slices.Clone(c.names), func(name string) bool { return !same(text, name) })
		if len(like) == 1 {
			return like[0], true
		}
	}
	return "", false
}

// listed reports whether some line of a reply is another name than the one given, or affirms one.
func (c *choice) listed(reply, given string) bool {
	for line := range strings.Lines(reply) {
		if name, ok := c.named(line); ok && name != given {
			return true
		}
		if names, rest := c.mentions(line); len(names) == 1 && names[0] != given && !denies(rest) {
			return true
		}
	}
	return false
}

// mentions returns the names that a reply holds as whole words, and the rest of it in lower case.
// Longer names go first, so that "not safe" is not also "safe".
func (c *choice) mentions(reply string) (names []string, rest string) {
	rest = strings.ToLower(reply)
	for _, name := range slices.SortedStableFunc(slices.Values(c.names), func(a, b string) int { return len(b) - len(a) }) {
		if without, found := cutWord(rest, strings.ToLower(name)); found {
			// Names that differ only in case cannot be told apart in prose.
			for _, other := range c.names {
				if strings.EqualFold(name, other) {
					names = append(names, other)
				}
			}
			rest = without
		}
	}
	return names, rest
}

// cutWord replaces each occurrence of word that is no part of a longer one with a space.
func cutWord(text, word string) (rest string, found bool) {
	pieces := strings.Split(text, word)
	var b strings.Builder
	for i, piece := range pieces[:len(pieces)-1] {
		b.WriteString(piece)
		before, _ := utf8.DecodeLastRuneInString(b.String())
		after, _ := utf8.DecodeRuneInString(pieces[i+1])
		doubled := pieces[i+1] == "" && i+2 < len(pieces)
		if inWord(before) || inWord(after) || doubled {
			b.WriteString(word)
		} else {
			b.WriteByte(' ')
			found = true
		}
	}
	return b.String() + pieces[len(pieces)-1], found
}

// inWord leaves out the scripts that put no space between words.
func inWord(r rune) bool {
	return r == '_' || r == '-' || (unicode.IsLetter(r) || unicode.IsDigit(r)) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

// denies reports whether a text in lower case holds a negation or a doubt, which may turn a name around.
func denies(text string) bool {
	negations := strings.Fields("not no false non none never neither nor cannot hardly barely unlikely unsure unable without than far less anything " +
		"nicht kein keine pas nunca não niet не нет")
	return strings.ContainsAny(text, "?？不非没沒無无未否") || strings.Contains(text, "n't") || strings.Contains(text, "n’t") ||
		strings.Contains(text, "ない") || strings.Contains(text, "ません") ||
		slices.ContainsFunc(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }),
			func(word string) bool { return slices.Contains(negations, word) })
}

// soleValue returns the answer in a reply such as {"category": "bug"}, and any other reply as it is.
func soleValue(reply string) string {
	reply = jsontext.Unfence(reply)
	if jsontext.IsContainer(reply) {
		for key, value := range gjson.Parse(reply).ForEach {
			if value.Type == gjson.String && isLabel(key.Str) {
				return value.Str
			}
		}
	}
	return reply
}
