package terminal

import (
	"container/list"
	"slices"
	"strings"
	"time"

	"braidrun/pkg/event"
)

const (
	tailLines    = 10
	keptLine     = 1000 // bytes of a log line that a tail keeps
	keptFailures = 1000
)

// activity is work that is going on. The tree of activities holds nothing that has finished, so a
// frame costs the same however long the run has been.
type activity struct {
	path     string
	label    string // of an item
	parent   *activity
	place    *list.Element // in parent.children
	children list.List
	started  time.Time // zero for an item known only by the steps inside it
	attempt  int
	meter    meter
	log      tail
	latest   string    // a log line, a tool call, the end of a reply, or what it waits for
	replying bool      // latest is the end of a reply
	until    time.Time // when a wait ends
}

// activities is the tree, with the run itself as its root.
type activities struct {
	root   activity
	byPath map[string]*activity
}

// at returns the activity at path, and makes it if need be.
func (t *activities) at(path string) *activity {
	if path == "" {
		return &t.root
	}
	a := t.byPath[path]
	if a == nil {
		a = &activity{path: path, parent: t.at(event.Parent(path))}
		a.place = a.parent.children.PushBack(a)
		t.byPath[path] = a
	}
	return a
}

// find returns the activity at path or else the nearest one above it.
func (t *activities) find(path string) *activity {
	for ; path != ""; path = event.Parent(path) {
		if a := t.byPath[path]; a != nil {
			return a
		}
	}
	return &t.root
}

// item returns the label of the nearest item that the activity is, or lies in.
func (a *activity) item() string {
	for ; a != nil; a = a.parent {
		if a.label != "" {
			return a.label
		}
	}
	return ""
}

// Valued returns what follows the path of an item, or of a step in it, to say which item that is.
func Valued(label string) string {
	if label == "" {
		return ""
	}
	return " (" + label + ")"
}

func (t *activities) remove(a *activity) {
	t.forget(a)
	a.parent.children.Remove(a.place)
	if parent := a.parent; parent != &t.root && parent.started.IsZero() && parent.children.Len() == 0 {
		t.remove(parent)
	}
}

func (t *activities) forget(a *activity) {
	delete(t.byPath, a.path)
	for child := a.children.Front(); child != nil; child = child.Next() {
		t.forget(child.Value.(*activity))
	}
}

func (a *activity) say(text string) {
	a.latest, a.replying, a.until = head(text, keptLine), false, time.Time{}
}

func (a *activity) wait(text string, e *event.Event) {
	a.say(text)
	if e.DurationMS > 0 {
		a.until = e.Time.Add(time.Duration(e.DurationMS) * time.Millisecond)
	}
}

// hear keeps the last line of a reply as it streams in.
func (a *activity) hear(delta string) {
	text := delta
	if a.replying && delta != "" {
		text = a.latest + delta
	}
	text = text[strings.LastIndexByte(strings.TrimRight(text, "\n"), '\n')+1:]
	a.latest, a.replying, a.until = strings.ToValidUTF8(text[max(0, len(text)-keptLine):], ""), true, time.Time{}
}

// tail is the last lines of a log.
type tail struct {
	ring  []string
	count int
}

func (t *tail) add(line string) {
	line = head(line, keptLine)
	if t.count < tailLines {
		t.ring = append(t.ring, line)
	} else {
		t.ring[t.count%tailLines] = line
	}
	t.count++
}

func (t *tail) lines() []string {
	oldest := max(t.count-tailLines, 0) % tailLines
	return slices.Concat(t.ring[oldest:], t.ring[:oldest])
}

// failure is what the summary needs of a step that failed.
type failure struct {
	path, message string
	label         string // of the item that it lies in
	handled       bool
	echo          bool // it failed because something inside it did
	log           tail
}

// failures keeps the first failures of a run, in order. One that the step around it got over is
// dropped when that step succeeds.
type failures struct {
	list []*failure
	// inside holds the paths with a kept failure at or below them.
	inside map[string]bool
}

func (fs *failures) add(f *failure) {
	if len(fs.list) >= keptFailures {
		spare := slices.IndexFunc(fs.list, func(f *failure) bool { return f.handled })
		if f.handled || spare < 0 {
			return
		}
		fs.list = slices.Delete(fs.list, spare, spare+1)
	}
	f.echo = fs.inside[f.path] && fs.first(f.path) != nil
	fs.list = append(fs.list, f)
	for path := f.path; path != ""; path = event.Parent(path) {
		fs.inside[path] = true
	}
}

func (fs *failures) drop(root string) {
	if !fs.inside[root] {
		return
	}
	fs.list = slices.DeleteFunc(fs.list, func(f *failure) bool {
		if !event.Within(f.path, root) {
			return false
		}
		for path := f.path; len(path) >= len(root); path = event.Parent(path) {
			delete(fs.inside, path)
		}
		return true
	})
}

// first returns the first unhandled failure at or below root, or nil.
func (fs *failures) first(root string) *failure {
	for _, f := range fs.list {
		if !f.handled && event.Within(f.path, root) {
			return f
		}
	}
	return nil
}

func (fs *failures) withdrawHandled(path string) {
	for _, f := range fs.list {
		f.handled = f.handled && f.path != path
	}
}

// unhandled returns at most limit failures that fail the run, without their echoes.
func (fs *failures) unhandled(limit int) (found []*failure) {
	var handled []string
	for _, f := range fs.list {
		if f.handled {
			handled = append(handled, f.path)
		}
	}
	for _, f := range fs.list {
		if len(found) < limit && !f.echo && !slices.ContainsFunc(handled, func(root string) bool { return event.Within(f.path, root) }) {
			found = append(found, f)
		}
	}
	return found
}
