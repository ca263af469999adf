//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// records times the commands that read a state folder of many runs. Each is a copy of a real record.
func records(b *bench) error {
	flow := "workflow:\n" + lines(10, func(i int) string { return fmt.Sprintf("  - {step: s%d, function: 'return %d'}\n", i, i) })
	if err := b.write("flow.yaml", flow); err != nil {
		return err
	}
	if _, err := b.once(b.braidrun, "run", "flow.yaml", "--run-id", "first"); err != nil {
		return err
	}
	first := os.DirFS(filepath.Join(b.dir, ".braidrun", "runs", "first"))
	for dir, count := range map[string]int{"small": 1000, "large": 10000} {
		for i := range count {
			if err := os.CopyFS(filepath.Join(b.dir, dir, "runs", fmt.Sprint("run-", i)), first); err != nil {
				return err
			}
		}
	}
	header("Command", "1,000 records", "10,000 records", "Time at 10,000 / at 1,000")
	for _, args := range [][]string{{"runs"}, {"runs", "--json"}, {"show"}, {"show", "run-7"}} {
		in := func(dir string) []string {
			return slices.Concat([]string{b.braidrun}, args, []string{"--state-dir", dir})
		}
		got, err := b.compare(b.runs, in("small"), in("large"))
		if err != nil {
			return err
		}
		row("`"+strings.Join(args, " ")+"`", got[0].String(), got[1].String(), ratio(got[1], got[0]))
	}
	return nil
}
