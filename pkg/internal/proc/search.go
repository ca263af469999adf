package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Search finds programs, for code steps and agents' tools alike. Its methods return a path, or
// empty text if there is no such program.
type Search struct {
	folders []string
	windows bool
}

// NewSearch looks in a list of folders such as PATH. Relative ones start at dir.
func NewSearch(path, dir string) Search {
	s := Search{windows: runtime.GOOS == "windows"}
	for _, folder := range filepath.SplitList(path) {
		if filepath.IsAbs(folder) {
			s.folders = append(s.folders, folder)
		} else if folder != "" {
			s.folders = append(s.folders, filepath.Join(dir, folder))
		}
	}
	return s
}

// Then returns a search that also looks in more folders, last.
func (s Search) Then(folders ...string) Search {
	s.folders = slices.Concat(s.folders, folders)
	return s
}

// First returns the first of the programs that is in any folder.
func (s Search) First(programs ...string) string {
	for _, program := range programs {
		for _, folder := range s.folders {
			if path := s.program(filepath.Join(folder, program)); path != "" {
				return path
			}
		}
	}
	return ""
}

func (s Search) program(path string) string {
	if !s.windows {
		if _, err := exec.LookPath(path); err != nil {
			return ""
		}
		return path
	}
	for _, extension := range [...]string{".exe", ".cmd", ".bat"} {
		// Not Stat: the Store installs a program as a link that only the system can follow.
		if info, err := os.Lstat(path + extension); err == nil && !info.IsDir() {
			return path + extension
		}
	}
	return ""
}

// Shell finds bash or sh. On Windows that is the one of Git for Windows, whose folder is seldom in
// PATH. The system's own bash only starts WSL, where neither paths nor the environment arrive.
func (s Search) Shell(name string) string {
	if !s.windows {
		return s.Then("/bin").First(name)
	}
	beside := Search{windows: true}
	for _, folder := range s.folders {
		if s.program(filepath.Join(folder, "git")) == "" {
			continue
		}
		// Git is in ROOT\cmd, ROOT\bin or ROOT\mingw64\bin. The shells in ROOT\bin set PATH up, so they come first.
		root := filepath.Dir(filepath.Clean(folder))
		if parent := strings.ToLower(filepath.Base(root)); strings.HasPrefix(parent, "mingw") || strings.HasPrefix(parent, "clang") || parent == "ucrt64" {
			root = filepath.Dir(root)
		}
		beside = beside.Then(filepath.Join(root, "bin"), filepath.Join(root, "usr", "bin"))
	}
	return beside.Then(s.without("system32", "sysnative", "syswow64", "windowsapps").folders...).First(name)
}

// Python finds Python 3. On Windows a virtual environment has no python3, and the python in
// WindowsApps may only open the Store, so it comes last.
func (s Search) Python() string {
	if !s.windows {
		return s.First("python3", "python")
	}
	if path := s.without("windowsapps").First("python", "python3", "py"); path != "" {
		return path
	}
	return s.First("py", "python")
}

// PythonMode returns the variable that puts Python, and each one that it starts, in UTF-8 mode. Only
// Windows needs it, where Python would read and write text in the system's code page.
func (s Search) PythonMode() (name, value string, needed bool) { return "PYTHONUTF8", "1", s.windows }

func (s Search) without(names ...string) Search {
	s.folders = slices.DeleteFunc(slices.Clone(s.folders), func(folder string) bool {
		return slices.Contains(names, strings.ToLower(filepath.Base(folder)))
	})
	return s
}
