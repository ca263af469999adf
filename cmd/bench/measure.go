//go:build unix

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// bench is where one suite works.
type bench struct {
	braidrun, dir string
	runs          int
	env           []string // besides PATH and HOME
}

// sample is what one command took.
type sample struct {
	time time.Duration
	peak int64 // bytes
}

func (s sample) String() string {
	took := fmt.Sprintf("%.2f s", s.time.Seconds())
	if s.time < time.Second {
		took = fmt.Sprintf("%.3g ms", s.time.Seconds()*1000)
	}
	return fmt.Sprintf("%s, %d MiB", took, s.peak>>20)
}

func ratio(a, b sample) string { return fmt.Sprintf("%.2f", a.time.Seconds()/b.time.Seconds()) }

// probeArg makes this program time one command. A child's peak memory starts at its parent's, so
// the parent must be a small new process.
const probeArg = "--probe"

// onTerminal, before a command, gives it a terminal as stderr.
const onTerminal = "--terminal"

func probe(args []string) int {
	// Like a CI log, stderr is read; the result is not kept.
	stderr, env := os.Stderr, os.Environ()
	if args[0] == onTerminal {
		screen, tty, err := pty.Open()
		if err == nil {
			err = pty.Setsize(screen, &pty.Winsize{Rows: 40, Cols: 120})
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		go func() { _, _ = io.Copy(os.Stderr, screen) }()
		args, stderr, env = args[1:], tty, append(env, "TERM=xterm-256color", "LANG=C.UTF-8")
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr, cmd.Env = stderr, env
	start := time.Now()
	err := cmd.Run()
	foundDifferences := slices.Index(args, "diff") == 1 && cmd.ProcessState.ExitCode() == 1
	if err != nil && !foundDifferences {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	fmt.Println(int64(time.Since(start)), peakOf(cmd.ProcessState))
	return 0
}

func peakOf(state *os.ProcessState) int64 {
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return peak
}

func (b *bench) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = b.dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir}, b.env...)
	return cmd
}

func (b *bench) once(args ...string) (s sample, err error) {
	self, err := os.Executable()
	if err != nil {
		return s, err
	}
	var log bytes.Buffer
	cmd := b.command(append([]string{self, probeArg}, args...)...)
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		return s, fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, log.Bytes()[max(0, log.Len()-2000):])
	}
	_, err = fmt.Sscan(string(out), &s.time, &s.peak)
	return s, err
}

// patience is the time that compare allows for each round. Slower workloads get fewer rounds.
const patience = 600 * time.Millisecond

// compare runs the commands in turn, after the first has warmed up, and returns the median of each.
func (b *bench) compare(runs int, commands ...[]string) ([]sample, error) {
	if _, err := b.once(commands[0]...); err != nil {
		return nil, err
	}
	all := make([][]sample, len(commands))
	deadline := time.Now().Add(time.Duration(runs) * patience)
	for round := 0; round < runs && time.Now().Before(deadline); round++ {
		for i, args := range commands {
			s, err := b.once(args...)
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], s)
		}
	}
	medians := make([]sample, len(commands))
	for i, samples := range all {
		slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
		medians[i] = samples[len(samples)/2]
	}
	return medians, nil
}

func (b *bench) write(name, text string) error {
	return os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o644)
}

// lines joins what line gives for 0 to n-1.
func lines(n int, line func(i int) string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(line(i))
	}
	return b.String()
}

func header(cells ...string) {
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// besidePeer returns the cells for braidrun's sample and, if there is a second, for a peer's.
func besidePeer(name string, got []sample) []string {
	if len(got) == 1 {
		return []string{name, got[0].String(), "", ""}
	}
	return []string{name, got[0].String(), got[1].String(), ratio(got[1], got[0])}
}
