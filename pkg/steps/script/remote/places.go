package remote

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// outputLink is the name in the working folder that may lead to output_dir.
const outputLink = "output"

// places are the folders of one attempt on a worker. Each of the caller's files has its whole path
// below mirror, so it keeps the names of its folders and its way to the others. Values hold the
// caller's paths, so those are translated on their way in, and back on their way out.
type places struct {
	workspace, mirror string
	output            string // below mirror, with slashes
	before            snapshot
	here              map[string]string // by each spelling of the caller's paths
	placeholders, out *strings.Replacer
}

func (pl *places) inward(text string) string {
	return pl.placeholders.Replace(replacePaths(text, pl.here))
}

func (pl *places) outward(text string) string {
	if pl.out == nil { // the folders could not be made
		return text
	}
	return pl.out.Replace(text)
}

// mirrored returns a path of the caller's, whatever its system, as a name below the mirror.
func mirrored(theirs string) string {
	if !strings.HasPrefix(theirs, "/") {
		theirs = strings.NewReplacer(`\`, "/", ":", "").Replace(theirs)
	}
	return path.Clean("/" + theirs)[1:]
}

func (pl *places) pathOf(name string) string {
	return filepath.Join(pl.mirror, filepath.FromSlash(name))
}

// make makes and fills the folders, below temp.
func (pl *places) make(temp string, a *attempt, p *packer, lookupEnv func(string) (string, bool)) (err error) {
	// Resolved, so that a script which prints a real path still prints one that is translated.
	if temp, err = filepath.EvalSymlinks(temp); err != nil {
		return err
	}
	pl.workspace, pl.mirror = filepath.Join(temp, "work"), filepath.Join(temp, "caller")
	pl.output = mirrored(p.text(a.Output.Path))
	pl.learnPaths(a, p, lookupEnv)
	if err := cmp.Or(p.err, os.Mkdir(pl.workspace, 0o777)); err != nil {
		return err
	}
	if a.LinkOutput {
		if err := os.Symlink(pl.pathOf(pl.output), filepath.Join(pl.workspace, outputLink)); err != nil {
			return err
		}
	}
	p.retarget = pl.inward
	for _, input := range a.Inputs {
		if err := p.unpackInto(pl.pathOf(path.Dir(mirrored(p.text(input.Path)))), input.Entries); err != nil {
			return err
		}
	}
	if err := p.unpackInto(pl.pathOf(pl.output), a.Output.Entries); err != nil {
		return err
	}
	p.retarget = pl.outward
	pl.before, err = takeSnapshot(pl.mirror)
	return err
}

func (pl *places) learnPaths(a *attempt, p *packer, lookupEnv func(string) (string, bool)) {
	placeholders := []string{a.Workspace, pl.workspace}
	for placeholder, name := range a.Secrets {
		value, _ := lookupEnv(name)
		placeholders = append(placeholders, placeholder, value)
	}
	var out []string
	if a.LinkOutput {
		out = append(out, filepath.Join(pl.workspace, outputLink), p.text(a.Output.Path))
	}
	pl.here = map[string]string{}
	for _, t := range append([]tree{a.Output}, a.Inputs...) {
		theirs := p.text(t.Path)
		ours := pl.pathOf(mirrored(theirs))
		out = append(out, ours, theirs)
		for i, spelled := range spellings(theirs) {
			pl.here[spelled] = cmp.Or(pl.here[spelled], spellings(ours)[i])
		}
	}
	// The last pair is for a path that the script has worked out, or has escaped.
	pl.placeholders, pl.out = strings.NewReplacer(placeholders...), strings.NewReplacer(append(out, pl.mirror, "")...)
}

// changes returns what the script did to output_dir, and the name of one thing that it changed
// elsewhere among the caller's files, if any. That work would be lost with the folder.
func (pl *places) changes() (inOutput []entry, stray string, err error) {
	all, err := changesSince(pl.before, pl.mirror)
	for _, e := range all {
		name := string(e.Name)
		switch below, ok := strings.CutPrefix(name, pl.output+"/"); {
		case ok:
			e.Name = []byte(below)
			inOutput = append(inOutput, e)
		case name == pl.output && e.Mode.IsDir():
		case strings.Contains(name+"/", "/__pycache__/"): // Python writes it unasked, beside what it imports
		default:
			stray = cmp.Or(stray, path.Base(name))
		}
	}
	return inOutput, stray, err
}

func errStray(name string) error {
	return fmt.Errorf("the script changed %s, among the worker's copies of its input files; only what is in output_dir comes back, so write it there", name)
}

// leftBehind returns the name of something that the script left in its working folder, or "".
func (pl *places) leftBehind() string {
	entries, _ := os.ReadDir(pl.workspace) // the script may have removed it
	for _, e := range entries {
		if e.Type()&os.ModeSymlink == 0 && !strings.HasPrefix(e.Name(), ".") && e.Name() != "__pycache__" {
			return e.Name()
		}
	}
	return ""
}
