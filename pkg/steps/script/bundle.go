package script

import "fmt"

// bundleName is the environment variable that holds the path of the bundle.
const bundleName = "BRAIDRUN_BUNDLE"

// bundle is what a boot script loads. In its file, a record is a line with the kind and the sizes
// in bytes of the name and the text, and then those two. The kinds that every language knows are:
//
//	text, json  the value of the next reference
//	env         a value that must read as if it were in the environment
//	later       the same, as the path of a file that is read when the value is first asked for
//	home        the script's file, and the folder where its relative imports start
type bundle []record

type record struct{ kind, name, text string }

func (b *bundle) add(kind, name, text string) { *b = append(*b, record{kind, name, text}) }

func (l *launch) writeBundle() error {
	var out gathered
	for _, r := range l.data {
		out.add(fmt.Sprintf("%s %d %d\n%s", r.kind, len(r.name), len(r.text), r.name), r.text)
	}
	path, err := l.temp(out.all()...)
	l.env.set(bundleName, path)
	return err
}

// gathered joins small pieces, so that a file takes few writes and no large value is copied.
type gathered struct {
	pieces []string
	small  []byte
}

func (g *gathered) add(pieces ...string) {
	for _, piece := range pieces {
		if len(piece) <= valueRoom {
			g.small = append(g.small, piece...)
		} else {
			g.pieces, g.small = append(g.all(), piece), nil
		}
	}
}

func (g *gathered) all() []string { return append(g.pieces, string(g.small)) }
