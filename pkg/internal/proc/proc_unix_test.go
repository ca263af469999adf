//go:build unix

package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	switch os.Getenv("PROC_TEST_ROLE") {
	case "victim":
		s := NewSupervisor(nil)
		dir, _ := s.TempDir()
		cmd := shell("sleep 60 & sleep 0.1; echo $$ " + dir + "; wait")
		cmd.Stdout = os.Stdout
		_, _ = s.Run(context.Background(), cmd)
	case "crowd":
		s := NewSupervisor(nil)
		var all sync.WaitGroup
		for range 100 {
			all.Go(func() {
				if _, err := s.Run(context.Background(), shell("sleep 0.02")); err != nil {
					fmt.Println(err)
				}
			})
		}
		all.Wait()
		_ = s.Close()
	default:
		goleak.VerifyTestMain(m)
	}
}

func shell(script string) Command {
	return Command{Path: "sh", Args: []string{"-c", script}, Env: []string{"PATH=/usr/bin:/bin"}}
}

func supervisor(t testing.TB, hurry <-chan struct{}) *Supervisor {
	s := NewSupervisor(hurry)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

type writerFunc func(string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func session(t *testing.T, output string) int {
	t.Helper()
	pid, err := strconv.Atoi(strings.Fields(output + " ?")[0])
	if err != nil {
		t.Fatalf("no pid in %q", output)
	}
	return pid
}

func TestStreamsAndExit(t *testing.T) {
	s := supervisor(t, nil)
	long := strings.Repeat("x", 3<<20)
	var log strings.Builder
	cmd := shell("tee /dev/stderr; exit 3")
	cmd.Stdin, cmd.Stderr = strings.NewReader(long), &log
	out, err := s.Run(t.Context(), cmd)
	if out != long || log.String() != long || err == nil || err.Error() != "exit code 3" {
		t.Errorf("got %d and %d bytes, and %v", len(out), log.Len(), err)
	}
	for script, want := range map[string]string{"kill -9 $$": "killed by SIGKILL", "yes": ErrOutputLimit.Error(), "cat": "<nil>"} {
		if out, err := s.Run(t.Context(), shell(script)); fmt.Sprint(err) != want || out != "" {
			t.Errorf("%s: got %d bytes and %v", script, len(out), err)
		}
	}
	cmd.Dir = "/no/such/folder"
	if _, err := s.Run(t.Context(), cmd); !strings.Contains(fmt.Sprint(err), "working directory /no/such/folder") {
		t.Errorf("got %v", err)
	}
}

func TestCancelSendsOneSignalAndWaits(t *testing.T) {
	for cause, want := range map[error]string{ErrInterrupted: "int", context.DeadlineExceeded: "term"} {
		ctx, cancel := context.WithCancelCause(t.Context())
		cmd := shell(`trap 'sleep 0.1; echo int; exit' INT; trap 'sleep 0.1; echo term; exit' TERM
			echo $$; sh -c 'echo ready >&2; exec sleep 60' & wait`)
		cmd.Stderr = writerFunc(func(string) { cancel(cause) })
		out, err := supervisor(t, nil).Run(ctx, cmd)
		if !errors.Is(err, cause) || !strings.HasSuffix(out, "\n"+want+"\n") || sessionAlive(session(t, out)) {
			t.Errorf("%v: got %q and %v", cause, out, err)
		}
	}
}

func TestHurryKills(t *testing.T) {
	hurry := make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	cmd := shell(`trap '' TERM; echo $$; echo ready >&2; sleep 60`)
	cmd.Stderr = writerFunc(func(string) { cancel(); close(hurry) })
	if out, err := supervisor(t, hurry).Run(ctx, cmd); !errors.Is(err, context.Canceled) || sessionAlive(session(t, out)) {
		t.Errorf("got %q and %v", out, err)
	}
}

func TestBackgroundLivesUntilClose(t *testing.T) {
	s := NewSupervisor(nil)
	kept, err := s.Run(t.Context(), shell("echo $$; while :; do echo noise >&2; sleep 0.01; done & echo done"))
	if err != nil || !strings.HasSuffix(kept, "\ndone\n") {
		t.Errorf("got %q and %v", kept, err)
	}
	if out, _ := s.Run(t.Context(), shell("echo $$; sleep 60 & exit 1")); sessionAlive(session(t, out)) {
		t.Error("a failed command left a process")
	}
	if !sessionAlive(session(t, kept)) {
		t.Error("the background process ended early")
	}
	if err := s.Close(); err != nil || sessionAlive(session(t, kept)) {
		t.Errorf("the background process outlived Close: %v", err)
	}
}

func TestNothingOutlivesAKill(t *testing.T) {
	victim := exec.Command(os.Args[0])
	victim.Env = append(os.Environ(), "PROC_TEST_ROLE=victim")
	out, _ := victim.StdoutPipe()
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	var pid int
	var dir string
	if _, err := fmt.Fscan(out, &pid, &dir); err != nil {
		t.Fatal(err)
	}
	_ = victim.Process.Signal(syscall.SIGKILL)
	_ = victim.Wait()
	for range 3000 {
		if _, err := os.Stat(dir); err != nil && !sessionAlive(pid) {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("a process or the temporary folder is left")
}

func TestFewDescriptors(t *testing.T) {
	crowd := exec.Command("sh", "-c", `ulimit -n 48 && exec "$0"`, os.Args[0])
	crowd.Env = append(os.Environ(), "PROC_TEST_ROLE=crowd")
	if out, err := crowd.CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("got %v: %s", err, out)
	}
}

func BenchmarkRun(b *testing.B) {
	s := supervisor(b, nil)
	for b.Loop() {
		if _, err := s.Run(b.Context(), Command{Path: "/bin/sh", Args: []string{"-c", ":"}, Stdout: io.Discard}); err != nil {
			b.Fatal(err)
		}
	}
}
