package steps

import (
	"slices"
	"strings"
	"unicode"

	"braidrun/pkg/executor"
)

// This file holds what the kinds share in putting a question to a model and reading its reply.

// enclosed sets a text apart from the instructions around it, with a tag that the text cannot close.
func enclosed(tag, text string) string {
	const mostTries = 8 // each try reads all of the text
	for lower, tries := strings.ToLower(text), 0; strings.Contains(lower, "</"+tag); tries++ {
		tag += "_"
		if tries == mostTries {
			tag += fingerprint(text)[:16]
		}
	}
	return "<" + tag + ">\n" + strings.TrimSpace(text) + "\n</" + tag + ">"
}

// entry is a line of a list of names.
func entry(name, description string) string {
	if description == "" {
		return "- " + name
	}
	return "- " + name + ": " + description
}

func warnIfBlank(s *executor.Scope, input string) {
	if strings.TrimSpace(input) == "" {
		s.Warn("the input is empty once its references are filled in")
	}
}

// says reports whether a text is a word and no more, apart from case, Markdown marks, quotes,
// brackets, punctuation and a label such as "Decision:".
func says(text, word string) bool {
	word, text = undressed(word), undressed(text)
	if label, rest, ok := strings.Cut(strings.Replace(text, "：", ":", 1), ":"); ok && isLabel(undressed(label)) && !strings.EqualFold(text, word) {
		text = undressed(rest)
	}
	return word != "" && strings.EqualFold(text, word)
}

// undressed keeps a question mark: to ask a word is not to say it.
func undressed(text string) string {
	text = strings.TrimLeft(text, "#>-+• \t")
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("*_`\"'“”‘’«»「」『』()[]{}<>【】（）.,;:!。，；：！…✅", r)
	})
}

func isLabel(text string) bool {
	labels := strings.Fields("answer category choice class classification conclusion decision label name next outcome result route status verdict " +
		"状态 结论 决定 结果 分类 类别")
	return slices.Contains(labels, strings.TrimPrefix(strings.ToLower(text), "final "))
}
