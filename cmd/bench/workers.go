//go:build unix

package main

import (
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"time"
)

// workers sends scripts through a Temporal development server on this machine.
func workers(b *bench) error {
	if !installed("temporal") {
		fmt.Println("temporal is not installed")
		return nil
	}
	address, stop, err := b.startTemporal()
	if err != nil {
		return err
	}
	defer stop()
	header("Workload", "Workers of 8 slots", "Time", "A step", "Steps a second")
	for i, w := range []struct {
		name, script        string
		rows, jobs, workers int
	}{
		{"200 rows of `true`, one at a time", "true", 200, 1, 0},
		{"200 rows of `true`, one at a time", "true", 200, 1, 1},
		{"500 rows of `true`, 32 at a time", "true", 500, 32, 4},
		{"320 rows of `sleep 1`", "sleep 1", 320, 64, 1},
		{"320 rows of `sleep 1`", "sleep 1", 320, 64, 4},
	} {
		label := fmt.Sprint("bench-", i)
		flow := fmt.Sprintf("variables: {n: }\nworkflow: [{step: s, runs_on: %s, code: {language: bash, script: '%s {{var:n}}'}}]\n", label, w.script+"; :")
		if err := errors.Join(b.write("flow.yaml", flow), b.write("rows.csv", "n\n"+lines(w.rows, func(i int) string { return fmt.Sprintln(i) }))); err != nil {
			return err
		}
		args := []string{b.braidrun, "run", "flow.yaml", "--each", "rows.csv", "-j", strconv.Itoa(w.jobs)}
		if w.workers > 0 {
			args = append(args, "--workers", address)
		}
		got, err := b.withWorkers(address, label, w.workers, args)
		if err != nil {
			return err
		}
		each := got.time.Seconds() / float64(w.rows)
		row(w.name, strconv.Itoa(w.workers), got.String(), fmt.Sprintf("%.1f ms", each*1000), fmt.Sprintf("%.1f", 1/each))
	}
	return nil
}

func (b *bench) withWorkers(address, label string, count int, args []string) (sample, error) {
	for range count {
		worker := b.command(b.braidrun, "worker", "--workers", address, "--label", label, "-j", "8", "-q")
		log, err := worker.StderrPipe()
		if err = errors.Join(err, worker.Start()); err != nil {
			return sample{}, err
		}
		defer kill(worker)
		_, _ = log.Read(make([]byte, 1)) // its first line says that it is ready
	}
	return b.once(args...)
}

func kill(cmd *exec.Cmd) { _, _ = cmd.Process.Kill(), cmd.Wait() }

func (b *bench) startTemporal() (address string, stop func(), err error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	address = free.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	b.env = append(b.env, "USER=bench")
	server := b.command("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port)
	if err := errors.Join(free.Close(), server.Start()); err != nil {
		return "", nil, err
	}
	for range 100 {
		if err = b.command("temporal", "activity", "count", "--address", address).Run(); err == nil {
			return address, func() { kill(server) }, nil
		}
		time.Sleep(200 * time.Millisecond)
	}
	kill(server)
	return "", nil, fmt.Errorf("the Temporal server did not start: %w", err)
}
