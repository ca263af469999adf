package remote

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// places are the folders of one attempt on a worker. Values name the caller's folders, so paths are
// translated on their way in, and back on their way out.
type places struct {
	output, inputs             string
	outputBefore, inputsBefore snapshot
	in, out                    *strings.Replacer
}

func (pl *places) inward(text string) string { return pl.in.Replace(text) }

func (pl *places) outward(text string) string {
	if pl.out == nil { // the folders could not be made
		return text
	}
	return pl.out.Replace(text)
}

// make makes and fills the folders, below temp.
func (pl *places) make(temp string, a *attempt, p *packer, lookupEnv func(string) (string, bool)) (err error) {
	// Resolved, so that a script which prints a real path still prints one that is translated.
	if temp, err = filepath.EvalSymlinks(temp); err != nil {
		return err
	}
	workspace := filepath.Join(temp, "work")
	pl.output, pl.inputs = filepath.Join(temp, "output"), filepath.Join(temp, "inputs")
	if err := cmp.Or(os.Mkdir(workspace, 0o777), os.Mkdir(pl.inputs, 0o777), p.unpackInto(pl.output, a.Output.Entries)); err != nil {
		return err
	}
	here := map[string]string{a.Output.Path: pl.output}
	for i, input := range a.Inputs {
		dir := filepath.Join(pl.inputs, strconv.Itoa(i))
		if err := p.unpackInto(dir, input.Entries); err != nil {
			return err
		}
		here[input.Path] = filepath.Join(dir, input.Entries[0].path())
	}
	in, out := []string{a.Workspace, workspace}, []string{}
	for placeholder, name := range a.Secrets {
		value, _ := lookupEnv(name)
		in = append(in, placeholder, value)
	}
	// Backwards, as the first match wins and a path sorts before the longer ones that start with it.
	for _, theirs := range slices.Backward(slices.Sorted(maps.Keys(here))) {
		in = append(in, theirs, here[theirs])
		out = append(out, here[theirs], theirs)
	}
	pl.in, pl.out = strings.NewReplacer(in...), strings.NewReplacer(out...)
	if pl.outputBefore, err = takeSnapshot(pl.output); err != nil {
		return err
	}
	pl.inputsBefore, err = takeSnapshot(pl.inputs)
	return err
}

// checkInputs reports a script that wrote to an input or beside it. That work would be lost with the folder.
func (pl *places) checkInputs() error {
	changes, err := changesSince(pl.inputsBefore, pl.inputs)
	if err != nil || len(changes) == 0 {
		return err
	}
	return fmt.Errorf("the script changed %s, among the worker's copies of its input files; only what is in output_dir comes back, so write it there",
		path.Base(string(changes[0].Name)))
}
