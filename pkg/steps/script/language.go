package script

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"braidrun/pkg/internal/proc"
	"braidrun/pkg/workflow"
)

// language says how scripts of one language are started.
type language struct {
	name      workflow.Language
	extension string
	programs  []string // the interpreter's names, best first
	prepare   func(*launch) error
}

func languageNamed(name workflow.Language) language {
	switch name {
	case workflow.Bash:
		return language{name, ".sh", []string{"bash"}, prepareShell}
	case workflow.Python:
		return language{name, ".py", []string{"python3"}, preparePython}
	case workflow.JavaScript:
		return language{name, ".js", []string{"node", "nodejs"}, prepareNode}
	case workflow.TypeScript:
		return language{name, ".ts", []string{"tsx"}, prepareNode}
	case workflow.Ruby:
		return language{name, ".rb", []string{"ruby"}, prepareRuby}
	case workflow.Lua:
		return language{name, ".lua", []string{"lua", "lua5.4", "lua5.3", "luajit"}, prepareLua}
	}
	return language{name, ".sh", []string{"sh"}, prepareShell}
}

func (l language) isShell() bool { return l.extension == ".sh" }

// find returns the interpreter in a search path, whose relative folders start at dir.
func (l language) find(searchPath, dir string) (string, error) {
	search, path := proc.NewSearch(searchPath, dir), ""
	hint := "install it, or add its folder to PATH"
	switch {
	case l.isShell():
		path = search.Shell(l.programs[0])
		if runtime.GOOS == "windows" {
			hint = "install Git for Windows, which has one"
		}
	case l.name == workflow.Python:
		path = search.Python()
	case l.name == workflow.TypeScript:
		// Not npx, which would fetch what is missing.
		hint = "install it with npm install --global tsx"
		for folder, last := dir, ""; folder != last; folder, last = filepath.Dir(folder), folder {
			search = search.Then(filepath.Join(folder, "node_modules", ".bin"))
		}
		fallthrough
	default:
		path = search.First(l.programs...)
	}
	if path != "" {
		return path, nil
	}
	return "", fmt.Errorf("%s steps need %s, which was not found; %s", l.name, l.programs[0], hint)
}

func prepareNode(l *launch) error {
	extension := l.script.language.extension
	switch own := filepath.Ext(l.script.main.path); {
	case own == ".m"+extension[1:] || own == ".c"+extension[1:]:
		extension = own
	case extension == ".ts" && l.script.Mentions("await") && !l.script.Mentions("require.main", "__dirname", "__filename"):
		extension = ".mts" // tsx allows await at the top only in a module
	}
	if l.script.language.name == workflow.TypeScript {
		l.env.set("TSX_DISABLE_CACHE", "1") // or a copy of each script would stay in the temporary folder
	}
	if l.script.Mentions("import") {
		l.data.add("imports", "", "")
	}
	return l.joined(extension, "node.cjs", func(boot string) []string { return []string{"--require", boot} })
}

func prepareLua(l *launch) error {
	return l.joined(".lua", "lua.lua", func(boot string) []string { return []string{"-e", "dofile[==[" + boot + "]==]"} })
}

// joined starts a language whose preamble must be in the script's file to share its local names.
func (l *launch) joined(extension, bootName string, preload func(boot string) []string) error {
	s := l.script
	whole, skip := s.main, 0
	if s.preamble.code != "" {
		if strings.HasPrefix(whole.code, "#!") { // allowed only on a first line
			whole.code = whole.code[strings.IndexByte(whole.code+"\n", '\n'):]
		}
		// The semicolon keeps a script that starts with a bracket from calling the preamble's last line.
		head := s.preamble.code + "\n;\n"
		whole.code, skip = head+whole.code, strings.Count(head, "\n")
	}
	entry, err := l.file(whole, extension, skip)
	if err != nil {
		return err
	}
	boot, err := l.host.boot(bootName)
	if err != nil {
		return err
	}
	l.data.add("home", entry, l.home())
	l.cmd.Args = append(preload(boot), entry)
	return l.writeBundle()
}

// holds reports whether the part's own file has just its code, so that it can run where it is.
func (p part) holds() bool {
	if p.path == "" {
		return false
	}
	content, err := os.ReadFile(p.path)
	return err == nil && string(content) == p.code
}
