//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	token   = "a-token-for-the-benchmark"
	clients = 32
)

// serve executes a one-function workflow over HTTP, with records on, and then lists those records.
func serve(b *bench) error {
	err := b.write("echo.yaml", "triggers: [{name: api, type: api, inputs: [n]}]\nworkflow: [{step: double, function: 'return <variable.n> * 2'}]\n")
	if err != nil {
		return err
	}
	b.env = []string{"BRAIDRUN_TOKEN=" + token}
	header("Workload", "braidrun", "A second")
	for _, count := range []int{10000, 100000} {
		state := fmt.Sprint("state", count)
		got, err := b.load(count, state)
		if err != nil {
			return err
		}
		row(fmt.Sprintf("`serve`: %d executions, %d clients", count, clients), got.String(), fmt.Sprintf("%.0f", float64(count)/got.time.Seconds()))
		listed, err := b.compare(b.runs, []string{b.braidrun, "runs", "--json", "--state-dir", state})
		if err != nil {
			return err
		}
		row(fmt.Sprintf("`runs` over %d records", count), listed[0].String(), "")
	}
	return nil
}

func (b *bench) load(count int, state string) (s sample, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return s, err
	}
	address := listener.Addr().String()
	server := b.command(b.braidrun, "serve", "echo.yaml", "--addr", address, "--state-dir", state)
	if err := errors.Join(listener.Close(), server.Start()); err != nil {
		return s, err
	}
	defer func() {
		err = errors.Join(err, server.Process.Signal(syscall.SIGTERM))
		_ = server.Wait() // it may exit with the signal's code
		s.peak = peakOf(server.ProcessState)
	}()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	defer client.CloseIdleConnections()
	for deadline := time.Now().Add(10 * time.Second); execute(client, address) != nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	var sent atomic.Int64
	var group errgroup.Group
	start := time.Now()
	for range clients {
		group.Go(func() (err error) {
			for err == nil && sent.Add(1) <= int64(count) {
				err = execute(client, address)
			}
			return err
		})
	}
	err = group.Wait()
	return sample{time: time.Since(start)}, err
}

func execute(client *http.Client, address string) error {
	request, err := http.NewRequest(http.MethodPost, "http://"+address+"/api/workflows/echo/execute", strings.NewReader(`{"n": 21}`))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && !strings.Contains(string(body), `"output":"42"`) {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return err
}
