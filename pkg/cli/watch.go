package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/runner"
	"braidrun/pkg/terminal"
)

// outputFlags say how a run is reported.
type outputFlags struct {
	state               stateFlag
	json, events, quiet bool
	file                string
}

func (f *outputFlags) add(cmd *cobra.Command) {
	f.state.add(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.json, "json", false, "print one JSON object about the run, also when it fails")
	flags.BoolVar(&f.events, "events", false, "print each event as a line of JSON")
	flags.StringVarP(&f.file, "output", "o", "", "write the result to `FILE`, not stdout; .xlsx and .csv make a table")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show only warnings and failures")
}

// keep notes -o among a run's settings, so that whichever command ends the run writes the file.
func (f *outputFlags) keep(s *runner.Settings) {
	s.Output, s.OutputJSON = f.file, f.json
	if f.file == "-" || f.file == "" {
		s.Output, s.OutputJSON = "", false
	}
}

// resultFile is where a result goes, and in which form.
type resultFile struct {
	path string // empty for stdout
	json bool
}

// keptFile returns the -o that a run was started with, if any.
func keptFile(run *runner.Run) resultFile {
	if run.Output == "" {
		return resultFile{}
	}
	return resultFile{run.Path(run.Output), run.OutputJSON}
}

// watcher shows one run and reports its end. Every command that runs steps has one.
type watcher struct {
	*App
	outputFlags
	*interrupts
	runner *runner.Runner
	view   *terminal.View
	kept   resultFile // the -o of an earlier command
}

// watch checks the output flags and starts to listen for signals. Call close when done.
func (a *App) watch(cmd *cobra.Command, flags outputFlags, recorded bool) (*watcher, error) {
	if flags.file == "-" {
		flags.file = ""
	}
	if flags.file != "" {
		if err := cmp.Or(checkTable(flags.file, flags.json), textfile.CheckWritable(flags.file)); err != nil {
			return nil, err
		}
	} else if err := exclusive(cmd, "json", "events"); err != nil {
		return nil, err
	}
	w := &watcher{App: a, outputFlags: flags, interrupts: watchSignals()}
	var err error
	if w.runner, err = a.newRunner(flags.state, w.hurry); err != nil {
		w.stop()
		return nil, err
	}
	w.runner.Interrupt = w.ctx
	w.view = terminal.NewView(a.Stderr, terminal.Options{Quiet: flags.quiet, Getenv: a.getenv, Recorded: recorded, StateDir: flags.state.given})
	return w, nil
}

func (w *watcher) close() {
	w.view.Close()
	w.runner.Close()
	w.stop()
}

// execute runs a run to its end, prints the result, and returns the exit.
func (w *watcher) execute(run *runner.Run) error {
	state := &event.State{Brief: true}
	var end *event.Event
	sinks := []event.Sink{w.view.Event, func(e *event.Event) error {
		if e.Type == event.RunFinished {
			end = e
		}
		return nil
	}}
	finish := func(state *event.State) error { return w.printResult(end, state) }
	if run.Each != "" {
		finish = w.printRows(run)
	}
	if w.json || w.kept.json || run.Each != "" {
		run.Earlier(state)
		sinks = append(sinks, state.Apply)
	}
	if w.events {
		sinks = append(sinks, w.printEvent)
	}
	broken := run.Execute(w.ctx, sinks...)
	w.view.Close()
	if err := finish(state); err != nil {
		return &exit{exitFailed, fmt.Errorf("cannot write the result: %w", err)}
	}
	switch signalled := w.exit(nil); {
	case broken != nil && (errors.Is(broken, syscall.EPIPE) || end.Code != event.WriteFailed):
		return &exit{exitFailed, broken}
	case signalled != nil:
		return signalled
	case end.Status == event.Paused:
		return &exit{code: exitPaused}
	case end.Status != event.Succeeded:
		return &exit{code: exitFailed}
	}
	return nil
}

// keptResults writes the -o of a run that a server goes on with, and prints nothing to stdout.
func (a *App) keptResults(state stateFlag, run *runner.Run) (finish func(*event.State) error) {
	w := &watcher{App: a, outputFlags: outputFlags{state: state, quiet: true, events: true}, kept: keptFile(run)}
	if run.Each != "" {
		return w.printRows(run)
	}
	return func(state *event.State) error { return w.printResult(state.Finished, state) }
}

func (w *watcher) printEvent(e *event.Event) error {
	line, err := jsontext.Marshal(e)
	if err != nil {
		return err
	}
	return w.view.PrintJSON(w.Stdout, line+"\n")
}

func (w *watcher) printResult(end *event.Event, state *event.State) error {
	if w.kept.path != "" {
		if err := w.deliver(w.kept, end, state); err != nil {
			return err
		}
		if !w.quiet && hasResult(end) {
			w.say("the result is in %s", w.kept.path)
		}
		if !w.json {
			return nil
		}
	}
	return w.deliver(resultFile{w.file, w.json}, end, state)
}

// hasResult reports whether a run's output is whole. A response is, whatever came after it.
func hasResult(end *event.Event) bool { return end.Status == event.Succeeded || end.Response != nil }

// deliver leaves a file as it was unless there is a whole result for it.
func (w *watcher) deliver(to resultFile, end *event.Event, state *event.State) (err error) {
	text := end.Output
	if to.json {
		if text, err = jsontext.Marshal(state.Result()); err != nil {
			return err
		}
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	switch {
	case to.path != "" && (to.json || hasResult(end)):
		return w.writeResult(to.path, text)
	case to.path != "":
		if info, err := os.Stat(to.path); err == nil && info.Mode().IsRegular() {
			w.say("this run has no result, so %s is an old one", to.path)
		}
		return nil
	case w.events || text == "":
		return nil
	case to.json:
		return w.view.PrintJSON(w.Stdout, text)
	}
	return terminal.PrintResult(w.Stdout, w.Stderr, text, w.getenv)
}
