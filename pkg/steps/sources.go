package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"braidrun/pkg/internal/document"
	"braidrun/pkg/internal/fileset"
	"braidrun/pkg/steps/knowledge"
	"braidrun/pkg/store"
	"braidrun/pkg/workflow"
)

// source is a file of a knowledge base, as it was when the run first read it.
type source struct {
	name, path string
	text       *knowledge.Text // nil for a picture or the like, in a folder
}

// files returns the source files, each once.
func (st *Steps) files(from bases) (docs []knowledge.Document, _ error) {
	places := map[string]int{}
	for _, base := range from {
		for _, entry := range base.SourceFiles {
			sources, err := st.sources(entry)
			if err != nil {
				return nil, err
			}
			tags := slices.Clip(tagsOf(entry))
			for _, file := range sources {
				if at, seen := places[file.path]; seen {
					docs[at].Tags = append(docs[at].Tags, tags...)
				} else if file.text != nil {
					places[file.path] = len(docs)
					docs = append(docs, knowledge.Document{Source: file.name, Text: file.text, Tags: tags})
				}
			}
		}
	}
	return docs, nil
}

// sources returns the files of one entry of source_files.
func (st *Steps) sources(entry *workflow.SourceFile) ([]source, error) {
	once, _ := st.searches.sources.LoadOrStore(entry, sync.OnceValues(func() ([]source, error) {
		if entry.Missing {
			return nil, fmt.Errorf("the knowledge base needs the source file %s, which does not exist", entry.Path.Text)
		}
		sources, err := st.readSources(entry)
		if err != nil {
			return nil, fmt.Errorf("the knowledge base: %w", err)
		}
		return sources, nil
	}))
	return once.(func() ([]source, error))()
}

func (st *Steps) readSources(entry *workflow.SourceFile) (_ []source, err error) {
	names, many := []string{entry.Path.Text}, fileset.Many(entry.Dir, entry.Path.Text)
	if many {
		if names, err = fileset.List(entry.Dir, entry.Path.Text); err != nil {
			return nil, err
		}
	}
	sources, faults := make([]source, len(names)), make([]error, len(names))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		file := &sources[i]
		file.name, file.path = name, filepath.Clean(name)
		if !filepath.IsAbs(name) {
			file.path = filepath.Join(entry.Dir, name)
		}
		readers.Go(func() error {
			file.text, faults[i] = st.readSource(file.path)
			return nil
		})
	}
	_ = readers.Wait() // each fault has its place, so that they come in order
	faults = slices.DeleteFunc(faults, func(err error) bool { return err == nil || many && errors.Is(err, document.ErrNotText) })
	switch {
	case len(faults) > 0 && many:
		return nil, fmt.Errorf("%w\nto go on without such a file, move it out of %s, or name the others with a glob", errors.Join(faults[:min(len(faults), maxFaults)]...), entry.Path.Text)
	case len(faults) > 0:
		return nil, faults[0]
	case !slices.ContainsFunc(sources, func(file source) bool { return file.text != nil }):
		return nil, fmt.Errorf("%s has no text file or document", entry.Path.Text)
	}
	return sources, nil
}

// readSource masks a document before it is cut into passages: the halves of a secret would get past all later masking.
func (st *Steps) readSource(path string) (*knowledge.Text, error) {
	doc, err := st.readDocument(path)
	if err != nil {
		return nil, err
	}
	doc.Parts = slices.Clone(doc.Parts)
	for i, part := range doc.Parts {
		doc.Parts[i].Text = st.Secrets.Masked(part.Text)
	}
	return &knowledge.Text{Document: doc}, nil
}

// readDocument reads a file before the run starts. A run that keeps a record also keeps the text, unless that holds a secret.
func (st *Steps) readDocument(path string) (document.Document, error) {
	var cache document.Cache
	if st.Recorded && document.FormatOf(path, nil) != document.Plain && store.MakeFolder(st.StateDir) == nil {
		cache = document.Cache{Dir: filepath.Join(st.StateDir, "texts"), Refuses: st.Secrets.Holds}
	}
	return st.Documents.ReadCached(cmp.Or(st.Interrupt, context.Background()), path, cache)
}

// unsearched says what the files that have been read hold that no search can find.
func (st *Steps) unsearched() (warnings []string) {
	var skipped, scanned []string
	for entry := range st.searches.sources.Range {
		sources, _ := st.sources(entry.(*workflow.SourceFile)) // Check has reported any fault
		for _, file := range sources {
			if file.text == nil {
				skipped = append(skipped, file.name)
				continue
			}
			for _, part := range file.text.Parts {
				if part.Scanned {
					scanned = append(scanned, "page "+strconv.Itoa(part.Page)+" of "+file.name)
				}
			}
		}
	}
	if len(skipped) > 0 {
		warnings = append(warnings, "the knowledge base leaves out files that are not text or documents: "+someOf(skipped))
	}
	if len(scanned) > 0 {
		warnings = append(warnings, "the knowledge base cannot search pages that are images, until OCR is run on them: "+someOf(scanned))
	}
	return warnings
}

func someOf(names []string) string {
	const shown = 5
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
