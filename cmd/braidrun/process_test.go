package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// outcome is how a process ended.
type outcome struct {
	stdout, stderr string
	code           int
}

// command returns braidrun, ready to start in dir with a clean environment.
func command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("braidrun", args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GORACE=" + raceOptions, "BRAIDRUN_CACHE_DIR=" + sharedCache()}
	return cmd
}

// finish runs a command to its end.
func finish(t testing.TB, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// folderWith returns a new folder that holds the files, given as name and text in turn.
func folderWith(t testing.TB, namesAndTexts ...string) string {
	t.Helper()
	dir := t.TempDir()
	for rest := namesAndTexts; len(rest) > 0; rest = rest[2:] {
		if err := os.WriteFile(filepath.Join(dir, rest[0]), []byte(rest[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
