package function

import (
	"bufio"
	"encoding/gob"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"

	"braidrun/pkg/internal/limit"
	"braidrun/pkg/internal/proc"
)

// EngineFlag, as a program's one argument, asks it to be an engine. Any program that calls
// functions must start with ServeIfAsked.
const EngineFlag = "--function-engine"

const (
	maxDepth    = 10000     // calls
	maxMemory   = 1 << 30   // bytes
	maxStack    = 128 << 20 // bytes, for the built-ins that call themselves
	maxRequests = 64        // under way at once; more wait their turn
	maxPrograms = 1 << 20   // bytes of code whose compiled form is kept

	pulse = 20 * time.Millisecond
)

// ServeIfAsked turns the process into an engine, never to return, if it was started as one.
func ServeIfAsked() {
	if len(os.Args) != 2 || os.Args[1] != EngineFlag {
		return
	}
	debug.SetMaxStack(maxStack)
	s := &server{to: gob.NewEncoder(os.Stdout), from: gob.NewDecoder(bufio.NewReader(proc.Eager(os.Stdin))), woken: make(chan struct{}, 1)}
	go s.watch()
	for {
		var t task
		s.receive(&t)
		s.send(s.run(&t))
	}
}

// server is the engine's end of the streams. The process ends when they do.
type server struct {
	from *gob.Decoder

	mu sync.Mutex
	to *gob.Encoder

	busy  atomic.Bool // a function is computing
	woken chan struct{}
	calls atomic.Int64

	programs map[string]*goja.Program
	kept     int // bytes of code in programs
}

func (s *server) run(t *task) report {
	s.calls.Add(1)
	defer s.busy.Store(false)
	program, err := s.program(t.Code)
	var output string
	if err == nil {
		output, err = (&call{server: s, vm: goja.New()}).run(program, t)
	}
	end := report{Kind: returned, Text: output}
	if err != nil {
		end = report{Kind: threw, Text: err.Error()}
	}
	if len(end.Text) > limit.Text {
		return report{Kind: threw, Text: "the function's result passed the limit of " + limit.TextInWords}
	}
	return end
}

func (s *server) program(code string) (*goja.Program, error) {
	if program, ok := s.programs[code]; ok {
		return program, nil
	}
	program, err := compile(code, false)
	if err != nil {
		return nil, err
	}
	if s.programs == nil || s.kept > maxPrograms || len(s.programs) > 256 {
		s.programs, s.kept = map[string]*goja.Program{}, 0
	}
	s.programs[code] = program
	s.kept += len(code)
	return program, nil
}

func (s *server) send(r report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.write(r)
}

func (s *server) write(r report) {
	if s.to.Encode(&r) != nil {
		os.Exit(0)
	}
}

func (s *server) receive(message any) {
	s.busy.Store(false)
	if s.from.Decode(message) != nil {
		os.Exit(0)
	}
	s.busy.Store(true)
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

// watch keeps the memory limit while a function computes. Its reports also end a function that
// never returns once braidrun is gone, as they then fail.
func (s *server) watch() {
	for range s.woken {
		for s.busy.Load() {
			call := s.calls.Load()
			time.Sleep(pulse)
			s.check(call)
		}
	}
}

// check holds the lock throughout, so that no report of its own can follow the end of the call.
func (s *server) check(call int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.busy.Load() {
		return
	}
	s.keepLimit()
	if s.calls.Load() == call {
		s.write(report{Kind: computing})
	}
}

// keepLimit ends the process if it holds too much. The caller has the lock.
func (s *server) keepLimit() {
	if heapSize() <= maxMemory {
		return
	}
	runtime.GC() // garbage does not count
	if heapSize() > maxMemory {
		s.write(report{Kind: exhausted})
		os.Exit(0)
	}
}

// wait returns braidrun's answer to a report that waits.
func (s *server) wait(delay time.Duration) (a answer) {
	s.mu.Lock()
	s.busy.Store(false)
	s.keepLimit() // a function may grow in steps too short for watch to see
	s.write(report{Kind: waiting, Delay: delay})
	s.mu.Unlock()
	s.receive(&a)
	return a
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
