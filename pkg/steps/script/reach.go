package script

import (
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"braidrun/pkg/workflow/template"
)

// named reports whether a text holds the name of an environment variable as a whole word, with or
// without template.FileSuffix.
func named(text, name string) bool {
	for {
		_, rest, found := strings.Cut(text, name)
		if !found {
			return false
		}
		text = strings.TrimPrefix(rest, template.FileSuffix)
		if text == "" || !syntax.ValidName("_"+text[:1]) {
			return true
		}
	}
}

// reach is what a shell script can tell of the variables that it reads. A shell cannot load one when
// it is first read, as the other languages do, so it is given those that it might read.
type reach struct {
	any     bool     // it works names out, or runs code that cannot be seen
	sourced []string // the files that it loads, as it writes them
}

func reachOf(code string) (r reach) {
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil {
		return reach{any: true}
	}
	moves := false
	for node := range syntax.Preorder(file) {
		switch n := node.(type) {
		case *syntax.ParamExp:
			r.any = r.any || n.Excl && n.Index == nil // ${!name}, not ${!list[@]}
		case *syntax.DeclClause:
			for _, arg := range n.Args {
				option := arg.Name == nil && arg.Value != nil && strings.HasPrefix(arg.Value.Lit(), "-")
				r.any = r.any || option && strings.ContainsAny(arg.Value.Lit(), "np")
			}
		case *syntax.CallExpr:
			for i, arg := range n.Args {
				switch word := arg.Lit(); {
				case word == "eval", word == "compgen":
					r.any = true
				case word == "cd", word == "pushd":
					moves = true
				case i == 0 && (word == "source" || word == ".") && len(n.Args) > 1:
					r.sourced = append(r.sourced, n.Args[1].Lit())
				}
			}
		}
	}
	r.any = r.any || moves && r.sourced != nil
	return r
}

// reachesUnnamed reports whether the shell script might read a value that it does not name.
func (l *launch) reachesUnnamed() bool {
	own := l.script.reach()
	if own.any {
		return true
	}
	for _, path := range own.sourced {
		if !filepath.IsAbs(path) {
			path = filepath.Join(l.job.Dir, path)
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return true
		}
		content, err := os.ReadFile(path)
		code := string(content)
		if r := reachOf(code); err != nil || r.any || r.sourced != nil || template.EnvNames(code) != nil {
			return true
		}
	}
	return false
}
