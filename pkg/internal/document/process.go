package document

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"braidrun/pkg/internal/proc"
)

// PDFs are read in child processes, since the engine's code cannot be interrupted, and holds up Go's
// garbage collector while it runs. The engine's own way to allow interruption makes it five times slower.

// readerFlag, as a program's one argument, asks it to read PDFs.
const readerFlag = "--pdf-reader"

// pageTime is how long one page may take.
const pageTime = time.Minute

// pdfRequest is what a child is asked.
type pdfRequest struct {
	Data      []byte
	CacheDirs []string
}

// pdfReport says which page a child has begun, from 1, or else gives its result.
type pdfReport struct {
	Page  int
	Parts []Part
	Fault string
}

// ServeIfAsked turns the process into a reader of PDFs, never to return, if it was started as one.
// Any program that reads PDFs must start with it.
func ServeIfAsked() {
	if len(os.Args) != 2 || os.Args[1] != readerFlag {
		return
	}
	requests := make(chan pdfRequest)
	go func() { // also during a reading, so that the process ends when its parent does
		from := gob.NewDecoder(bufio.NewReader(os.Stdin))
		for {
			var request pdfRequest
			if from.Decode(&request) != nil {
				os.Exit(0)
			}
			requests <- request
		}
	}()
	to := gob.NewEncoder(os.Stdout)
	var engine pdfEngine
	for request := range requests {
		// A report is lost only if the parent has gone.
		parts, err := engine.read(request, func(page int) { _ = to.Encode(pdfReport{Page: page}) })
		result := pdfReport{Parts: parts}
		if err != nil {
			result.Fault = err.Error()
		}
		_ = to.Encode(result)
	}
}

// pdfReaders keeps the children for the next PDF. They end when this process does.
type pdfReaders struct {
	pageTime time.Duration // 0 for the usual limit

	start sync.Once
	busy  chan struct{}
	idle  chan *pdfProcess
}

func (r *pdfReaders) read(ctx context.Context, data []byte) ([]Part, error) {
	if !bytes.Contains(data[:min(len(data), 1024)], []byte("%PDF-")) {
		return nil, fmt.Errorf("%w, or is no PDF", errDamaged)
	}
	r.start.Do(func() {
		most := min(runtime.GOMAXPROCS(0), 4)
		r.busy, r.idle = make(chan struct{}, most), make(chan *pdfProcess, most)
	})
	select {
	case r.busy <- struct{}{}:
		defer func() { <-r.busy }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	p, err := r.take()
	if err != nil {
		return nil, fmt.Errorf("the PDF reader does not start: %w", err)
	}
	result, err := p.ask(ctx, data, cmp.Or(r.pageTime, pageTime))
	if err != nil {
		return nil, err
	}
	r.idle <- p
	if result.Fault != "" {
		return nil, errors.New(result.Fault)
	}
	return result.Parts, nil
}

func (r *pdfReaders) take() (*pdfProcess, error) {
	select {
	case p := <-r.idle:
		return p, nil
	default:
		return startPDFProcess()
	}
}

// pdfProcess is the parent's end of a child.
type pdfProcess struct {
	cmd  *exec.Cmd
	to   *gob.Encoder
	from *gob.Decoder
}

func startPDFProcess() (*pdfProcess, error) {
	cmd, err := proc.Self(readerFlag)
	if err != nil {
		return nil, err
	}
	// It gets no secret, and a thread beside the engine's to notice that its parent has gone.
	cmd.Env = []string{fmt.Sprint("GOMAXPROCS=", max(runtime.GOMAXPROCS(0), 2))}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	return &pdfProcess{cmd, gob.NewEncoder(stdin), gob.NewDecoder(bufio.NewReader(stdout))}, cmd.Start()
}

// ask returns the child's result. After an error, the child has ended.
func (p *pdfProcess) ask(ctx context.Context, data []byte, limit time.Duration) (pdfReport, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	kill := func() { _ = p.cmd.Process.Kill() } // it may have ended already
	spare := context.AfterFunc(ctx, kill)
	var report pdfReport
	err := p.to.Encode(pdfRequest{data, cacheDirs()})
	if err == nil { // not timed, as the engine may have to be compiled
		report, err = p.receive()
	}
	for err == nil && report.Page > 0 {
		page := report.Page
		timer := time.AfterFunc(limit, func() {
			cancel(fmt.Errorf("page %d takes longer to read than the limit of %g seconds", page, limit.Seconds()))
		})
		report, err = p.receive()
		timer.Stop()
	}
	if spare() && err == nil {
		return report, nil
	}
	kill()
	ending := p.cmd.Wait()
	return report, cmp.Or(context.Cause(ctx), fmt.Errorf("the PDF reader ended early: %w", cmp.Or(ending, err)))
}

func (p *pdfProcess) receive() (report pdfReport, err error) {
	err = p.from.Decode(&report)
	return report, err
}
