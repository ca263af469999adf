package proc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSearchOnWindows(t *testing.T) {
	const (
		system = "Windows/System32/bash.exe WindowsApps/bash.exe WindowsApps/python.exe WindowsApps/python3.exe "
		git    = "Git/cmd/git.exe Git/bin/git.exe Git/mingw64/bin/git.exe Git/bin/bash.exe Git/bin/sh.exe Git/usr/bin/bash.exe Git/usr/bin/sh.exe "
	)
	for _, c := range []struct{ name, files, path, program, want string }{
		{"Git's bash, not WSL's", git, "Git/cmd", "bash", "Git/bin/bash.exe"},
		{"Git's sh", git, "Git/cmd/", "sh", "Git/bin/sh.exe"},
		{"from within Git Bash", git, "Git/mingw64/bin Git/usr/bin", "bash", "Git/bin/bash.exe"},
		{"MinGit", "MinGit/cmd/git.exe MinGit/usr/bin/sh.exe", "MinGit/cmd", "sh", "MinGit/usr/bin/sh.exe"},
		{"a shim before the real git", git + "shims/git.exe", "shims Git/cmd", "bash", "Git/bin/bash.exe"},
		{"another bash", "msys/usr/bin/bash.exe", "msys/usr/bin", "bash", "msys/usr/bin/bash.exe"},
		{"only WSL", "", "", "bash", ""},
		{"an installed Python before the Store's", "Python/python.exe", "Python", "python", "Python/python.exe"},
		{"a virtual environment", "venv/Scripts/python.exe other/python3.exe", "venv/Scripts other", "python", "venv/Scripts/python.exe"},
		{"the launcher", "Windows/py.exe", "Windows", "python", "Windows/py.exe"},
		{"only the Store's", "", "", "python", "WindowsApps/python.exe"},
		{"npm's command file", "npm/tsx npm/tsx.cmd", "npm", "tsx", "npm/tsx.cmd"},
	} {
		dir := t.TempDir()
		for file := range strings.FieldsSeq(system + c.files) {
			path := filepath.Join(dir, file)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		s := NewSearch(strings.Join(strings.Fields("Windows/System32 WindowsApps "+c.path), string(os.PathListSeparator)), dir)
		s.windows = true
		got := s.First(c.program)
		switch c.program {
		case "bash", "sh":
			got = s.Shell(c.program)
		case "python":
			got = s.Python()
		}
		if got = filepath.ToSlash(strings.TrimPrefix(got, dir+string(os.PathSeparator))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
