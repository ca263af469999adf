package binding

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// FollowLink returns a shell script in which the commands that walk a tree go through a symbolic link
// to a folder. Given the link itself, they succeed with nothing found, packed or copied.
func FollowLink(code, link string) string {
	if !strings.Contains(code, link) {
		return code
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil {
		return code // the shell will report it
	}
	endings := map[string]string{"find": "/", "du": "/", "ls": "/", "cp": "/", "tar": "/."} // tar drops a slash at the end
	var edits []edit
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || endings[call.Args[0].Lit()] == "" {
			continue
		}
		for _, word := range call.Args[1:] {
			if end := int(word.End().Offset()); strings.Trim(code[word.Pos().Offset():end], `"'`) == link {
				edits = append(edits, edit{start: end, text: endings[call.Args[0].Lit()]})
			}
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return b.start - a.start })
	for _, e := range edits {
		code = code[:e.start] + e.text + code[e.start:]
	}
	return code
}
