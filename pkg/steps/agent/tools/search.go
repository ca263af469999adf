package tools

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"braidrun/pkg/internal/secret"
)

const (
	maxMatches   = 1000
	maxMatchSize = 400 // bytes of a matching line that are shown
)

// walk visits what is below the spot and not hidden. It follows no link.
func (s *spot) walk(ctx context.Context, visit func(name string, info fs.FileInfo) error) error {
	start := filepath.ToSlash(s.name)
	return fs.WalkDir(s.root.FS(), start, func(name string, entry fs.DirEntry, err error) error {
		if ctx.Err() != nil || name == start && (err != nil || entry.IsDir()) {
			return cmp.Or(ctx.Err(), err)
		}
		if err != nil {
			return nil // a folder that cannot be read; it has been visited itself
		}
		if info, err := entry.Info(); err == nil && !s.hidden.has(info) {
			return visit(name, info)
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

type listArgs struct {
	Path string `json:"path,omitempty" jsonschema:"By default the working directory"`
}

func (w *workspace) list(ctx context.Context, args listArgs) (string, error) {
	s, err := w.open(ctx, args.Path, false)
	if err != nil {
		return "", err
	}
	defer s.root.Close()
	var text strings.Builder
	err = s.walk(ctx, func(_ string, info fs.FileInfo) error {
		switch {
		case info.IsDir():
			fmt.Fprintf(&text, "%s/\n", info.Name())
			return fs.SkipDir
		case info.Mode()&fs.ModeSymlink != 0:
			fmt.Fprintf(&text, "%s\tlink\n", info.Name())
		default:
			fmt.Fprintf(&text, "%s\t%d\n", info.Name(), info.Size())
		}
		return nil
	})
	return done(fileError(args.Path, err), "%s", cmp.Or(text.String(), "[the directory is empty]"))
}

type searchArgs struct {
	Path    string `json:"path,omitempty" jsonschema:"The directory or file to search; by default the working directory"`
	Name    string `json:"name,omitempty" jsonschema:"Only files whose own name fits this glob, such as *.go"`
	Pattern string `json:"pattern,omitempty" jsonschema:"A regular expression (RE2) for lines; without it, the files are listed"`
}

func (w *workspace) search(ctx context.Context, args searchArgs) (string, error) {
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return "", err
	}
	glob := cmp.Or(strings.TrimPrefix(args.Name, "**/"), "*")
	if _, err := path.Match(glob, ""); err != nil || strings.Contains(glob, "/") {
		return "", fmt.Errorf("%q is not a glob for a file's own name; put the folder in path", args.Name)
	}
	s, err := w.open(ctx, args.Path, false)
	if err != nil {
		return "", err
	}
	defer s.root.Close()
	var found []string
	err = s.walk(ctx, func(name string, info fs.FileInfo) error {
		if fits, _ := path.Match(glob, info.Name()); !fits || !info.Mode().IsRegular() {
			return nil
		}
		rel, _ := below(s.name, filepath.FromSlash(name))
		if shown := filepath.Join(args.Path, rel); args.Pattern == "" {
			found = append(found, shown)
		} else {
			found = s.grep(found, name, shown, pattern, w.host.Secrets)
		}
		if len(found) > maxMatches {
			return fs.SkipAll
		}
		return nil
	})
	if len(found) > maxMatches {
		note := fmt.Sprintf("[cut at %d results; for the rest narrow path, name or pattern]", maxMatches)
		found = append([]string{note}, found[:maxMatches]...)
	}
	return done(fileError(args.Path, err), "%s", cmp.Or(strings.Join(found, "\n"), "[nothing found]"))
}

// grep appends the lines of a text file that match.
func (s *spot) grep(found []string, name, shown string, pattern *regexp.Regexp, secrets *secret.Set) []string {
	file, err := s.openFile(name)
	if err != nil {
		return append(found, fmt.Sprintf("[not searched: %v]", fileError(shown, err)))
	}
	defer file.Close()
	lines, err := textLines(file)
	if err != nil {
		return found
	}
	for number := 1; len(found) <= maxMatches && lines.Scan(); number++ {
		if !pattern.Match(lines.Bytes()) {
			continue
		}
		line := lines.Text()
		if len(line) > maxMatchSize {
			line = line[:secrets.Before(line, runeStart(line, maxMatchSize))] + " [cut; read_file has the whole line]"
		}
		found = append(found, fmt.Sprintf("%s:%d: %s", shown, number, line))
	}
	if err := lines.Err(); err != nil {
		found = append(found, fmt.Sprintf("[not searched to its end: %v]", fileError(shown, err)))
	}
	return found
}
