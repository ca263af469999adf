//go:build unix

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// graph is a workload that all three tools can express. Each step starts one interpreter.
type graph struct {
	name      string
	steps     int
	chained   bool
	script    script
	checkOnly bool
	repeats   int // times the usual number of runs, for those that are over in a moment
}

// script is what each step runs. In code, %d is the step's number.
type script struct{ language, program, code string }

func peers(b *bench) error {
	bash := script{"bash", "bash -c", "echo %d"}
	header("Workload", "braidrun", "make", "Task", "braidrun / make", "Task / braidrun")
	for _, g := range []graph{
		{name: "one step", steps: 1, script: bash, repeats: 20},
		{name: "200 in a chain", steps: 200, script: bash, chained: true, repeats: 3},
		{name: "500 independent", steps: 500, script: bash, repeats: 3},
		{name: "load and check 5,000 steps", steps: 5000, script: bash, chained: true, checkOnly: true, repeats: 3},
		{name: "100 Python steps in a chain", steps: 100, chained: true, script: script{"python", "python3 -c", "print(%d)"}, repeats: 1},
		{name: "30 Python steps that import four modules", steps: 30, chained: true, repeats: 1,
			script: script{"python", "python3 -c", "import json, csv, re, urllib.request; print(%d)"}},
		{name: "30 Ruby steps", steps: 30, chained: true, script: script{"ruby", "ruby -e", "puts %d"}, repeats: 1},
		{name: "30 JavaScript steps", steps: 30, chained: true, script: script{"javascript", "node -e", "console.log(%d)"}, repeats: 1},
	} {
		if !installed(strings.Fields(g.script.program)[0]) {
			continue
		}
		if err := g.measure(b); err != nil {
			return err
		}
	}
	return nil
}

func (g graph) measure(b *bench) error {
	if err := errors.Join(b.write("flow.yaml", g.workflow()), b.write("Makefile", g.makefile()), b.write("Taskfile.yml", g.taskfile())); err != nil {
		return err
	}
	own, others := []string{b.braidrun, "run", "flow.yaml"}, [][]string{{"make", "-j8", "all"}, {"task", "all"}}
	if g.checkOnly {
		own, others = []string{b.braidrun, "validate", "flow.yaml"}, [][]string{nil, {"task", "--list-all"}}
	}
	commands, at := [][]string{own}, make([]int, len(others))
	for i, args := range others {
		if args == nil {
			continue
		}
		if installed(args[0]) {
			at[i], commands = len(commands), append(commands, args)
		}
	}
	got, err := b.compare(b.runs*g.repeats, commands...)
	if err != nil {
		return err
	}
	cells := []string{g.name, got[0].String(), "", "", "", ""}
	if i := at[0]; i > 0 {
		cells[2], cells[4] = got[i].String(), ratio(got[0], got[i])
	}
	if i := at[1]; i > 0 {
		cells[3], cells[5] = got[i].String(), ratio(got[i], got[0])
	}
	row(cells...)
	return nil
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (s script) text(i int) string { return fmt.Sprintf(s.code, i) }

func (s script) command(i int) string { return s.program + " '" + s.text(i) + "'" }

// after spells step i's dependency in a format, if it has one.
func (g graph) after(i int, format string) string {
	if !g.chained || i == 0 {
		return ""
	}
	return fmt.Sprintf(format, i-1)
}

// goals spells the steps that "all" asks for.
func (g graph) goals(format string) string {
	if g.chained {
		return fmt.Sprintf(format, g.steps-1)
	}
	return lines(g.steps, func(i int) string { return fmt.Sprintf(format, i) })
}

func (g graph) workflow() string {
	return "workflow:\n" + lines(g.steps, func(i int) string {
		return fmt.Sprintf("  - step: s%d\n%s    code:\n      language: %s\n      script: %s\n", i, g.after(i, "    depends_on: [s%d]\n"), g.script.language, g.script.text(i))
	})
}

func (g graph) makefile() string {
	return "MAKEFLAGS += -r\nall:" + g.goals(" s%d") + "\n" + lines(g.steps, func(i int) string {
		return fmt.Sprintf("s%d:%s\n\t@%s\n", i, g.after(i, " s%d"), g.script.command(i))
	})
}

func (g graph) taskfile() string {
	return "version: '3'\nsilent: true\ntasks:\n  all:\n    deps:\n" + g.goals("      - s%d\n") + lines(g.steps, func(i int) string {
		return fmt.Sprintf("  s%d:\n%s    cmds:\n      - %s\n", i, g.after(i, "    deps: [s%d]\n"), g.script.command(i))
	})
}
