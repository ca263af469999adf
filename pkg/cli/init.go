package cli

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"braidrun/pkg/workflow/testfile"
)

const starterName = "flow.yaml"

//go:embed starter.yaml
var starter string

//go:embed starter.test.yaml
var starterTest string

func (a *App) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a starter workflow and its test file",
		Long:  "Write a starter workflow that runs with no key, to FILE or " + starterName + ", and a test file beside it. Nothing is ever overwritten.",
		Example: `  braidrun init
  braidrun run flow.yaml --var topic=tides
  braidrun test`,
		Args: arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error { return a.writeStarter(append(args, starterName)[0]) },
	}
}

func (a *App) writeStarter(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, starterName)
	}
	name, test := strings.ReplaceAll(filepath.Base(path), "\n", " "), testfile.NameFor(path)
	cases := strings.ReplaceAll(starterTest, starterName, name)
	if testfile.WorkflowOf(test) != path {
		cases = strings.Replace(cases, "\ncases:", "\nworkflow: "+strconv.Quote(filepath.Base(path))+"\ncases:", 1)
	}
	if err := writeNew(path, strings.ReplaceAll(starter, starterName, name)); err != nil {
		return err
	}
	if err := writeNew(test, cases); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	a.say("wrote %s and %s; try: braidrun run %[1]s --var topic=tides", path, test)
	return nil
}

func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; give another name, such as: braidrun init other.yaml", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
