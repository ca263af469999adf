package ordered

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"sync"
)

// Scratch is a file for what does not fit in memory.
type Scratch struct{ *os.File }

// NewScratch makes one in dir. Where the system allows it the file has no name, so not even a crash leaves it behind.
func NewScratch(dir string) (*Scratch, error) {
	file, err := os.CreateTemp(dir, ".scratch-*")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // Windows refuses, and Discard tries again
	return &Scratch{file}, nil
}

// Discard deletes the file. It does nothing for nil.
func (s *Scratch) Discard() {
	if s != nil {
		_, _ = s.Close(), os.Remove(s.Name()) // nothing in it is wanted
	}
}

// Queue puts texts in order, for a Map whose results are too many to hold. Those that arrive early
// wait in memory up to a limit and then on disk, so a slow item neither stalls the rest nor pins them.
type Queue struct {
	Dir    string // for the scratch files
	Memory int    // bytes
	Emit   func(text string) error

	mu           sync.Mutex
	next         int
	held         map[int]string
	size         int
	texts, slots *Scratch // slots says, at each index, where in texts its text is
	end          int64    // of texts
	spilled      int
}

const (
	slotSize     = 16 // an offset plus one, and a length
	heldOverhead = 64
)

// Put takes the text of an index, counted from 0, and emits all that is now due, one call at a time.
func (q *Queue) Put(index int, text string) (err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if index != q.next {
		return q.hold(index, text)
	}
	for due := true; due && err == nil; text, due, err = q.take() {
		if err := q.Emit(text); err != nil {
			return err
		}
		q.next++
	}
	return err
}

func (q *Queue) hold(index int, text string) (err error) {
	if size := q.size + len(text) + heldOverhead; size <= q.Memory {
		if q.held == nil {
			q.held = map[int]string{}
		}
		q.held[index], q.size = text, size
		return nil
	}
	for _, file := range []**Scratch{&q.texts, &q.slots} {
		if *file == nil {
			if *file, err = NewScratch(q.Dir); err != nil {
				return err
			}
		}
	}
	if q.spilled == 0 {
		q.end = 0
	}
	if _, err := q.texts.WriteAt([]byte(text), q.end); err != nil {
		return err
	}
	slot := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(q.end)+1), uint64(len(text)))
	if _, err := q.slots.WriteAt(slot, int64(index)*slotSize); err != nil {
		return err
	}
	q.end += int64(len(text))
	q.spilled++
	return nil
}

// take returns the next text, if it has arrived.
func (q *Queue) take() (string, bool, error) {
	if text, ok := q.held[q.next]; ok || q.spilled == 0 {
		delete(q.held, q.next)
		if ok {
			q.size -= len(text) + heldOverhead
		}
		return text, ok, nil
	}
	var slot [slotSize]byte
	if _, err := q.slots.ReadAt(slot[:], int64(q.next)*slotSize); err != nil && !errors.Is(err, io.EOF) {
		return "", false, err
	}
	at := int64(binary.LittleEndian.Uint64(slot[:]))
	if at == 0 {
		return "", false, nil
	}
	q.spilled--
	text := make([]byte, binary.LittleEndian.Uint64(slot[8:]))
	_, err := q.texts.ReadAt(text, at-1)
	return string(text), true, err
}

// Close deletes the scratch files.
func (q *Queue) Close() {
	q.texts.Discard()
	q.slots.Discard()
}
