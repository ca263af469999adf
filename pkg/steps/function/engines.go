package function

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/internal/proc"
)

// idleLife is how long an engine is kept for a next call: at least this, and at most twice.
const idleLife = 30 * time.Second

// Engines keeps the engines that all the runs of a process share. The zero value is ready.
type Engines struct {
	once sync.Once
	// cores lets quick calls queue for a few engines, as starting one costs as much as hundreds of
	// them. A call that waits or takes long gives its place up.
	cores chan struct{}

	mu      sync.Mutex
	idle    []*engine // the last used at the end
	sweeper *time.Timer
}

// Close stops the engines, once the last call has returned.
func (p *Engines) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
	for _, e := range p.idle {
		_ = e.stop()
	}
	p.idle, p.sweeper = nil, nil
}

// takeCore returns the function that gives the place up, which may be called more than once.
func (p *Engines) takeCore(ctx context.Context) (release func(), err error) {
	p.once.Do(func() { p.cores = make(chan struct{}, runtime.GOMAXPROCS(0)) })
	select {
	case p.cores <- struct{}{}:
		return sync.OnceFunc(func() { <-p.cores }), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// take returns an idle engine, or nil.
func (p *Engines) take() *engine {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	e := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	return e
}

func (p *Engines) keep(e *engine) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e.unused = false
	p.idle = append(p.idle, e)
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(idleLife, p.sweep)
	}
}

// sweep stops the engines that have had no call since the last sweep.
func (p *Engines) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var kept []*engine
	for _, e := range p.idle {
		if e.unused {
			_ = e.stop()
		} else {
			e.unused = true
			kept = append(kept, e)
		}
	}
	p.idle, p.sweeper = kept, nil
	if len(kept) > 0 {
		p.sweeper = time.AfterFunc(idleLife, p.sweep)
	}
}

// engine is braidrun's end of a child process that runs functions.
type engine struct {
	cmd    *exec.Cmd
	pipes  [2]*os.File
	to     *gob.Encoder
	from   *gob.Decoder
	stderr firstWords
	unused bool
}

func startEngine() (*engine, error) {
	cmd, err := proc.Self(EngineFlag)
	if err != nil {
		return nil, err
	}
	e := &engine{cmd: cmd}
	// With one thread, the runtime would hand it over at each wait for a task. More than two cost memory.
	cmd.Stderr, cmd.Env = &e.stderr, []string{"GOMAXPROCS=2"}
	for _, name := range [...]string{"TZ", "ZONEINFO"} { // for Date
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	stdin, tasks, err := proc.AnswerPipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	reports, stdout, err := proc.AnswerPipe()
	if err != nil {
		return nil, errors.Join(err, tasks.Close())
	}
	defer stdout.Close()
	cmd.Stdin, cmd.Stdout = stdin, stdout
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, tasks.Close(), reports.Close())
	}
	e.pipes = [...]*os.File{tasks, reports}
	e.to, e.from = gob.NewEncoder(tasks), gob.NewDecoder(bufio.NewReader(proc.Eager(reports)))
	return e, nil
}

func (e *engine) kill() { _ = e.cmd.Process.Kill() } // it may have ended already

// stop returns how the process ended.
func (e *engine) stop() error {
	e.kill()
	for _, pipe := range e.pipes {
		_ = pipe.Close() // nothing more is wanted from it
	}
	return e.cmd.Wait()
}

// crash stops an engine that no longer answers, and words why.
func (e *engine) crash() error {
	ending := e.stop()
	if _, rest, ok := strings.Cut(e.stderr.text.String(), "fatal error: "); ok { // as Go's runtime begins its last message
		cause, _, _ := strings.Cut(rest, "\n")
		return fmt.Errorf("the function crashed the JavaScript engine (%s); look for a value that holds itself, nests very deeply or is very large", cause)
	}
	return fmt.Errorf("the JavaScript engine ended before the function did: %w", ending)
}

// firstWords keeps the start of a crash's report, before its long list of stacks.
type firstWords struct{ text strings.Builder }

func (w *firstWords) Write(p []byte) (int, error) {
	w.text.Write(p[:min(len(p), 1024-w.text.Len())])
	return len(p), nil
}
