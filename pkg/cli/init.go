package cli

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

const starterName = "flow.yaml"

//go:embed starter.yaml
var starter string

func (a *App) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a starter workflow",
		Long:  "Write a starter workflow that runs with no key, to FILE or " + starterName + ". Nothing is ever overwritten.",
		Example: `  braidrun init
  braidrun run flow.yaml --var topic=tides`,
		Args: arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error { return a.writeStarter(append(args, starterName)[0]) },
	}
}

func (a *App) writeStarter(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, starterName)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; give another name, such as: braidrun init other.yaml", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(strings.ReplaceAll(starter, starterName, strings.ReplaceAll(filepath.Base(path), "\n", " ")))
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	a.say("wrote %s; try: braidrun run %[1]s --var topic=tides", path)
	return nil
}
