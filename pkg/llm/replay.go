package llm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/event"
)

// noRow stands for all that lies outside the rows of a batch.
const noRow = -1

func rowOf(path string) int {
	if row, ok := event.Row(path); ok {
		return row
	}
	return noRow
}

// Drift says that a run asks what its replies were not given for.
type Drift struct{ text string }

func (d *Drift) Error() string { return d.text }

// play is how far a run, or one row of a batch, has come through its replies.
type play struct {
	own   script         // the row's entries in a large file
	asked map[string]int // calls so far, by path
}

// Drifted returns the first *Drift, or nil. A handler may have hidden it, but the run has not succeeded.
func (r *Replies) Drifted() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.drift == nil {
		return nil
	}
	return r.drift
}

// EndRow lets go of what was held for the row at path.
func (r *Replies) EndRow(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.plays, rowOf(path))
}

func (r *Replies) driftf(format string, args ...any) error {
	drift := &Drift{fmt.Sprintf(format, args...)}
	if r.drift == nil {
		r.drift = drift
	}
	return drift
}

// answer returns the reply for a call, or nil if one may be made up.
func (r *Replies) answer(cue Cue) (*yaml.Node, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	row := rowOf(cue.Path)
	if r.plays[row] == nil {
		own, err := r.rows.read(row)
		if err != nil {
			return nil, r.driftf("%v", err)
		}
		r.plays[row] = &play{own, map[string]int{}}
	}
	n, err := r.next(r.plays[row], cue)
	if n == nil && err == nil && cue.Fallback != "" {
		n, err = r.next(r.plays[row], Cue{Path: cue.Fallback})
	}
	switch {
	case n != nil || err != nil:
		return n, err
	case r.recording:
		return nil, r.driftf("the recording %s has no reply for %s; record it again", r.file, cue.Path+cue.Suffix)
	case r.pastTheEnd(cue):
		return nil, r.driftf("%s has replies for the items before %s, but none for it; add one, or one for the whole step", r.file, cue.Path+cue.Suffix)
	}
	return nil, nil
}

// pastTheEnd reports a call in an item that follows several with entries of their own. That is how a
// list that has grown shows in a recording that has no digests.
func (r *Replies) pastTheEnd(cue Cue) bool {
	has := func(path string) bool {
		row, _ := r.rows.read(rowOf(path)) // a row that cannot be read has failed by itself
		return r.entries[path+cue.Suffix] != nil || row.entries[path+cue.Suffix] != nil
	}
	for item := cue.Path; item != ""; item = event.Parent(item) {
		list, below := event.Parent(item), cue.Path[len(item):]
		index, err := strconv.Atoi(strings.Trim(item[len(list):], "[]"))
		if err == nil && index > 1 && has(event.Item(list, index-1)+below) && has(event.Item(list, 0)+below) {
			return true
		}
	}
	return false
}

// next returns the reply for the next call at the cue's path, or nil. Lists are indexed by item where the
// path has items, never by arrival, so that the answers are the same at every -j.
func (r *Replies) next(p *play, cue Cue) (*yaml.Node, error) {
	full := cue.Path + cue.Suffix
	key, n := full, r.entries[full]
	if n == nil {
		n = p.own.entries[full]
	}
	var indexes []int
	if n == nil {
		var names []string
		names, indexes = splitPath(cue.Path)
		for from := 0; n == nil && from < len(names); from++ {
			key = strings.Join(names[from:], "/") + cue.Suffix
			n = r.entries[key]
		}
	}
	if n == nil {
		return nil, nil
	}
	call := p.asked[full]
	p.asked[full]++
	n = resolved(n)
	if n.Tag == recordedTag {
		return r.recordedReply(key, n, call, cue)
	}
	levels := depth(n)
	if levels > len(indexes) {
		indexes = append(indexes, call)
	}
	indexes = indexes[max(len(indexes)-levels, 0):]
	for isList(n) {
		at := 0
		if len(indexes) > 0 {
			at, indexes = min(indexes[0], len(n.Content)-1), indexes[1:]
		}
		key, n = placeIn(key, at), resolved(n.Content[at])
	}
	r.noteUse(key)
	return n, nil
}

func (r *Replies) recordedReply(key string, calls *yaml.Node, call int, cue Cue) (*yaml.Node, error) {
	step := cue.Path + cue.Suffix
	if call >= len(calls.Content) {
		return nil, r.driftf("%s:%d: %s calls its model more often than when it was recorded; record it again", r.file, calls.Line, step)
	}
	r.noteUse(placeIn(key, call))
	digest, reply := recordedCall(calls.Content[call])
	if digest != "" && cue.Asked != nil && digest != cue.Asked() {
		return nil, r.driftf("%s:%d: the prompt of %s has changed since this reply was recorded; record it again, or delete this %s to keep the reply",
			r.file, calls.Content[call].Line, step, digestKey)
	}
	return reply, nil
}

// placeIn names a member of a list of replies. An alias may put one node in many places.
func placeIn(list string, index int) string { return list + "\n" + strconv.Itoa(index) }

// testLog is what a test is told after its run. Other runs keep none, as it grows with each call.
type testLog struct {
	used   map[string]bool
	madeUp []MadeUp
}

// MadeUp is a call that the replies left to the mock.
type MadeUp struct {
	Path, Suffix, Text string
	Shaped             bool // the asker wanted a choice, a score or JSON, and not just any text
}

// Unused is a reply that no call was given.
type Unused struct {
	File, Step string
	Line       int
}

// ForTest returns the replies for one run, after which Unused and MadeUp tell how it went.
func (r *Replies) ForTest() *Replies {
	return &Replies{file: r.file, script: r.script, recording: r.recording, rows: r.rows, plays: map[int]*play{}, test: &testLog{used: map[string]bool{}}}
}

func (r *Replies) noteUse(place string) {
	if r.test != nil {
		r.test.used[place] = true
	}
}

func (r *Replies) noteMadeUp(m MadeUp) {
	if r != nil && r.test != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.test.madeUp = append(r.test.madeUp, m)
	}
}

// MadeUp returns the calls that had no reply, by path.
func (r *Replies) MadeUp() []MadeUp {
	return slices.SortedStableFunc(slices.Values(r.test.madeUp), func(a, b MadeUp) int { return comparePaths(a.Path+a.Suffix, b.Path+b.Suffix) })
}

// Unused returns the first unused reply of each entry.
func (r *Replies) Unused() (unused []Unused) {
	for _, key := range r.samples() {
		line := key.Line
		if entry := r.entries[key.Value]; entry != nil {
			line = r.firstUnused(key.Value, entry)
		}
		if line > 0 {
			unused = append(unused, Unused{r.file, key.Value, line})
		}
	}
	return unused
}

// firstUnused returns a line, or 0 if all the replies at a place were used.
func (r *Replies) firstUnused(place string, written *yaml.Node) int {
	n := resolved(written)
	if !isList(n) && n.Tag != recordedTag {
		if r.test.used[place] {
			return 0
		}
		return written.Line
	}
	for i, item := range n.Content {
		if line := r.firstUnused(placeIn(place, i), item); line > 0 {
			return line
		}
	}
	return 0
}
