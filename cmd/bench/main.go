//go:build unix

// Command bench measures braidrun against make and Task, and against itself at ten times the size.
// It prints Markdown tables. Run it from the repository: go run ./cmd/bench [-runs N] [SUITE...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// suite is one table.
type suite struct {
	name string
	run  func(*bench) error
}

func suites() []suite {
	return []suite{{"peers", peers}, {"scale", scale}, {"scripts", scripts}, {"files", files}, {"records", records},
		{"models", models}, {"growth", growth}, {"batch", batch}, {"sheets", sheets}, {"documents", documents}, {"serve", serve}, {"eval", evaluation}, {"workers", workers}}
}

func main() {
	if len(os.Args) > 2 && os.Args[1] == probeArg {
		os.Exit(probe(os.Args[2:]))
	}
	runs := flag.Int("runs", 5, "how often each command is timed, if it is quick; the median is shown")
	binary := flag.String("braidrun", "", "the binary to measure; by default one built from this tree")
	flag.Parse()
	if err := run(*binary, *runs, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(binary string, runs int, names []string) (err error) {
	if runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	var known []string
	for _, s := range suites() {
		known = append(known, s.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no suite is named %q; use one of %s", name, strings.Join(known, ", "))
		}
	}
	dir, err := os.MkdirTemp("", "braidrun-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if binary == "" {
		binary = filepath.Join(dir, "braidrun")
		build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, "braidrun/cmd/braidrun")
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		if err := build.Run(); err != nil {
			return fmt.Errorf("cannot build braidrun: %w", err)
		}
	}
	if binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	for _, s := range suites() {
		if len(names) > 0 && !slices.Contains(names, s.name) {
			continue
		}
		b := &bench{braidrun: binary, dir: filepath.Join(dir, s.name), runs: runs}
		if err := errors.Join(os.Mkdir(b.dir, 0o755), s.run(b)); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Println()
	}
	return nil
}
