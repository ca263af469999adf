package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/proc"
)

// process is a server that talks on its standard streams.
type process struct {
	stdin io.Closer
	ended chan struct{}
	// These are read once it has ended.
	err         error
	stderr, log proc.LastWords // log is what it printed on stdout besides messages
}

func startProcess(ctx context.Context, h *Host, cmd proc.Command) (*process, mcp.Transport) {
	requests, toServer := io.Pipe()
	printed, stdout := io.Pipe()
	fromServer, replies := io.Pipe()
	p := &process{stdin: toServer, ended: make(chan struct{})}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = requests, stdout, &p.stderr
	ran := make(chan error, 1)
	go func() {
		defer requests.Close()
		defer stdout.Close()
		_, err := h.Procs.Run(ctx, cmd)
		ran <- err
	}()
	go func() {
		defer close(p.ended)
		// Closing the pipe frees a write that no one is left to read.
		defer context.AfterFunc(ctx, func() { _ = replies.Close() })()
		replies.CloseWithError(p.sort(printed, replies))
		_ = printed.Close()
		p.err = <-ran
	}()
	return p, &mcp.IOTransport{Reader: fromServer, Writer: toServer}
}

// sort passes on the protocol's messages. Many servers also print banners and log lines there.
func (p *process) sort(printed io.Reader, messages io.Writer) error {
	lines := bufio.NewScanner(printed)
	lines.Buffer(nil, mcp.DefaultMaxLineLength)
	for lines.Scan() {
		to, line := messages, messageIn(lines.Bytes())
		if line == nil {
			to, line = &p.log, lines.Bytes()
		}
		if _, err := fmt.Fprintf(to, "%s\n", line); err != nil {
			return err
		}
	}
	return lines.Err()
}

// messageIn returns the message in a line, or nil. A reply may follow a log text that lacked its line end.
func messageIn(line []byte) []byte {
	line = bytes.TrimSpace(line)
	if gjson.ValidBytes(line) && (gjson.GetBytes(line, "jsonrpc").Exists() || gjson.GetBytes(line, "0.jsonrpc").Exists()) {
		return line
	}
	rest := line[max(bytes.IndexByte(line, '{'), 0):]
	if gjson.ValidBytes(rest) && gjson.GetBytes(rest, "jsonrpc").Exists() && !gjson.GetBytes(rest, "method").Exists() {
		return rest
	}
	return nil
}

// stop ends the server's input, as the protocol asks, and then the server.
func (p *process) stop(cancel func()) {
	_ = p.stdin.Close()
	timer := time.AfterFunc(closeGrace, cancel)
	<-p.ended
	timer.Stop()
}

// explain prefers the way that a stopped process ended to what that did to the connection.
func (p *process) explain(err error) error {
	if p.err != nil && !errors.Is(p.err, context.Canceled) && !errors.Is(p.err, io.ErrClosedPipe) {
		err = p.err
	}
	return p.stderr.Explain(p.log.Explain(err))
}
