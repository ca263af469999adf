//go:build unix

package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tidwall/gjson"
)

// temporalServer is a real Temporal development server, which keeps its database across restarts.
type temporalServer struct {
	program, dir, address string
	cmd                   *exec.Cmd
}

func startTemporal(t *testing.T) *temporalServer {
	program, err := exec.LookPath("temporal")
	if err != nil {
		t.Skip("the temporal command is not installed")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &temporalServer{program: program, dir: t.TempDir(), address: listener.Addr().String()}
	_ = listener.Close()
	t.Cleanup(s.kill)
	s.start(t)
	return s
}

func (s *temporalServer) start(t *testing.T) {
	_, port, _ := net.SplitHostPort(s.address)
	s.cmd = s.command("server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--db-filename", "temporal.db",
		"--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=off")
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if !eventually(func() bool { return s.command("activity", "count", "--address", s.address).Run() == nil }) {
		t.Fatal("the Temporal server did not start")
	}
}

func (s *temporalServer) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "USER=test"}
	return cmd
}

func (s *temporalServer) kill() { _, _ = s.cmd.Process.Kill(), s.cmd.Wait() }

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

// startWorker starts a worker with a folder and an environment of its own. Its log is NAME.log in dir.
// MEET names a folder in dir, where scripts can meet the test.
func (s *temporalServer) startWorker(dir, name, label string, env, args []string) (*exec.Cmd, error) {
	home, logPath := filepath.Join(s.dir, name), filepath.Join(dir, name+".log")
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command("braidrun", append([]string{"worker", "--workers", s.address, "--label", label, "--name", name}, args...)...)
	cmd.Dir, cmd.Stderr = home, log
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home, "GORACE=" + raceOptions, "MEET=" + filepath.Join(dir, "meet")}, env...)
	for _, err := range []error{os.Mkdir(home, 0o777), os.MkdirAll(filepath.Join(dir, "meet"), 0o777), cmd.Start()} {
		if err != nil {
			return nil, err
		}
	}
	eventually(func() bool {
		text, _ := os.ReadFile(logPath)
		return len(text) > 0
	})
	return cmd, nil
}

type workersKey struct{}

// commands adds these to the usual ones:
//
//	worker LABEL [NAME=VALUE | FLAG]...   starts the worker LABEL-N
//	signal KILL|TERM WORKER               signals one
//	gone FILE                             waits for the end of the process whose id is in the file
//	history LABEL                         writes all that Temporal holds for a label to the file history, decoded
func (s *temporalServer) commands() map[string]func(*testscript.TestScript, bool, []string) {
	all := commands()
	all["worker"] = func(ts *testscript.TestScript, _ bool, args []string) {
		workers := ts.Value(workersKey{}).(map[string]*exec.Cmd)
		var env, flags []string
		for _, arg := range args[1:] {
			if strings.Contains(arg, "=") {
				env = append(env, arg)
			} else {
				flags = append(flags, arg)
			}
		}
		name := fmt.Sprintf("%s-%d", args[0], len(workers)+1)
		cmd, err := s.startWorker(ts.MkAbs("."), name, args[0], env, append([]string{"-j", "8"}, flags...))
		ts.Check(err)
		workers[name] = cmd
		ts.Defer(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	}
	all["signal"] = func(ts *testscript.TestScript, _ bool, args []string) {
		signal := map[string]syscall.Signal{"KILL": syscall.SIGKILL, "TERM": syscall.SIGTERM}[args[0]]
		ts.Check(ts.Value(workersKey{}).(map[string]*exec.Cmd)[args[1]].Process.Signal(signal))
	}
	all["gone"] = func(ts *testscript.TestScript, _ bool, args []string) {
		pid := strings.TrimSpace(ts.ReadFile(args[0]))
		if !eventually(func() bool {
			state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
			return len(state) == 0 || state[0] == 'Z'
		}) {
			ts.Fatalf("the process %s is still running", pid)
		}
	}
	all["history"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		files, _ := filepath.Glob(filepath.Join(s.dir, "temporal.db*"))
		var history []byte
		for _, file := range files {
			data, err := os.ReadFile(file)
			ts.Check(err)
			history = append(history, data...)
		}
		for _, encoded := range regexp.MustCompile(`"(?:data|name|log_tail)":"([^"]*)"`).FindAllSubmatch(history, -1) {
			decoded, _ := base64.StdEncoding.DecodeString(string(encoded[1]))
			history = append(history, decoded...)
		}
		ts.Check(os.WriteFile(ts.MkAbs("history"), history, 0o666))
	}
	return all
}

func (s *temporalServer) runScripts(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{Dir: dir, Cmds: s.commands(), RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		env.Setenv("TEMPORAL", s.address)
		env.Values[workersKey{}] = map[string]*exec.Cmd{}
		return setup(env)
	}})
}

func TestWorkers(t *testing.T) {
	s := startTemporal(t)
	s.runScripts(t, repository+"/testdata/workers")
	t.Run("code", func(t *testing.T) {
		s.runScripts(t, onWorkers(t, "languages", "failures", "values", "secrets", "streams"))
	})
}

// onWorkers returns a folder with tests of code steps, changed so that each script runs on a worker.
// The other tests of code steps are about the folder that braidrun was started in, which a worker does not share.
func onWorkers(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		archive, err := txtar.ParseFile(repository + "/testdata/script/code/" + name + ".txtar")
		if err != nil {
			t.Fatal(err)
		}
		label := "code-" + name
		for i, file := range archive.Files {
			data := regexp.MustCompile(`(?m)^( +)language: `).ReplaceAll(file.Data, []byte("${1}runs_on: "+label+"\n$0"))
			archive.Files[i].Data = bytes.ReplaceAll(data, []byte("{language: "), []byte("{runs_on: "+label+", language: "))
		}
		flags := ""
		if name == "secrets" {
			flags = "--env-file $WORK/secrets.env"
		}
		for _, line := range regexp.MustCompile(`(?m)^env( .*)$`).FindAllSubmatch(archive.Comment, -1) {
			flags += string(line[1]) // a script inherits the worker's environment, not the caller's
		}
		// A worker has its own interpreters, and stops what a script leaves running.
		archive.Comment = regexp.MustCompile(`(?m)^# (A missing interpreter|A server left in the background).*\n(.+\n)+`).ReplaceAll(archive.Comment, nil)
		start := fmt.Sprintf("env BRAIDRUN_WORKERS=$TEMPORAL BRAIDRUN_BLOBS=$TMPDIR\nworker %s BRAIDRUN_BLOBS=$TMPDIR %s\n", label, flags)
		archive.Comment = append([]byte(start), archive.Comment...)
		if err := os.WriteFile(filepath.Join(dir, name+".txtar"), txtar.Format(archive), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

const chaosFlow = `variables: {n: }
workflow:
  - step: square
    runs_on: chaos
    retry: {max_attempts: 3, initial_delay: 1}
    code: {language: bash, script: 'echo "{{var:n}} $WORKER" >> "$MEET/ran"; echo $(({{var:n}} * {{var:n}}))'}
`

// A row may run twice only if its first attempt was on a worker that was killed under it.
func TestRowsSurviveKillsOfWorkersTheRunAndTheServer(t *testing.T) {
	const rows, slots = 1000, 4
	s, dir := startTemporal(t), t.TempDir()
	input := "n\n"
	for n := range rows {
		input += strconv.Itoa(n) + "\n"
	}
	for name, text := range map[string]string{"flow.yaml": chaosFlow, "rows.csv": input} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	kill := func(cmd *exec.Cmd) { _, _ = cmd.Process.Kill(), cmd.Wait() }
	worker := func(name string) *exec.Cmd {
		cmd, err := s.startWorker(dir, name, "chaos", []string{"WORKER=" + name}, []string{"-j", strconv.Itoa(slots)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { kill(cmd) })
		return cmd
	}
	var stdout, stderr bytes.Buffer
	braidrun := func(args ...string) *exec.Cmd {
		stdout.Reset()
		cmd := exec.Command("braidrun", args...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"HOME=" + dir, "GORACE=" + raceOptions}, &stdout, &stderr
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { kill(cmd) })
		return cmd
	}
	ran := func() []string {
		text, _ := os.ReadFile(filepath.Join(dir, "meet", "ran"))
		return strings.Split(strings.TrimSpace(string(text)), "\n")
	}
	after := func(count int) {
		if !eventually(func() bool { return len(ran()) >= count }) {
			t.Fatalf("only %d rows ran", len(ran()))
		}
	}
	first, second := worker("killed-1"), worker("killed-2")
	worker("kept")
	run := braidrun("run", "flow.yaml", "--each", "rows.csv", "--workers", s.address, "-j", "40")
	after(100)
	kill(first)
	after(200)
	kill(run)
	run = braidrun("resume")
	after(350)
	s.kill()
	s.start(t)
	after(550)
	kill(second)
	kill(run)
	worker("late")
	if err := braidrun("resume").Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	results := strings.Split(strings.TrimSpace(stdout.String()), "\n")
	for n, line := range results {
		if len(results) != rows || gjson.Get(line, "output").Str != strconv.Itoa(n*n) {
			t.Fatalf("row %d of %d is %s", n, len(results), line)
		}
	}
	last, repeats := map[string]string{}, 0
	for _, line := range ran() {
		row, worker, _ := strings.Cut(line, " ")
		if last[row] != "" {
			repeats++
			if !strings.HasPrefix(last[row], "killed") {
				t.Errorf("row %s ran on %s, and again on %s", row, last[row], worker)
			}
		}
		last[row] = worker
	}
	if repeats > 2*slots {
		t.Errorf("%d rows ran again, and the killed workers had only %d", repeats, 2*slots)
	}
}
