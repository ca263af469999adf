package steps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/internal/document"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/llm"
	"braidrun/pkg/steps/agent"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/workflow"
)

// maxAttached is the most bytes of attachments in one question. No provider takes a larger request.
const maxAttached = 50 << 20

// attach adds the step's attachments to a question: images and PDFs as they are, and other documents as text.
func (st *Steps) attach(ctx context.Context, s *executor.Scope, q *agent.Question) error {
	size := 0
	for _, entry := range s.Node.Step.Attachments {
		files, err := st.attachedFiles(s, entry)
		if err != nil {
			return err
		}
		for _, file := range files {
			s.ReadsFile(file)
			sent, err := st.attachFile(ctx, s, q, file)
			if err != nil {
				return fmt.Errorf("cannot attach %s: %w", file, err)
			}
			size += sent
			if size > maxAttached {
				return fmt.Errorf("with %s, the attachments pass the limit of 50 MiB", file)
			}
		}
	}
	return nil
}

// attachedFiles returns the absolute paths that an entry gives: one, or a JSON array of them.
func (st *Steps) attachedFiles(s *executor.Scope, entry workflow.Template) ([]string, error) {
	text, err := entry.Expand(s.Value)
	if err != nil {
		return nil, err
	}
	files, isList := jsontext.Items(text)
	if !isList {
		files = []string{strings.TrimSpace(text)}
	}
	dir, err := st.workDir(s)
	if err != nil {
		return nil, err
	}
	for i, file := range files {
		if file == "" {
			return nil, fmt.Errorf("the attachment %s is empty; give a file's path, or [] for none", entry.Source)
		}
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		files[i] = filepath.Clean(file)
		if st.Served && computed(entry) && !st.ownsFile(s, files[i]) {
			return nil, fmt.Errorf("the attachment %s: %w", entry.Source, errComputedPath)
		}
	}
	return files, nil
}

// attachFile returns how many bytes it added.
func (st *Steps) attachFile(ctx context.Context, s *executor.Scope, q *agent.Question, file string) (int, error) {
	data, err := readAttachment(file)
	if err != nil {
		return 0, err
	}
	s.ReadsFile(file)
	attachment := llm.Attachment{Name: filepath.Base(file), MediaType: tools.ImageType(data), Data: data}
	if bytes.HasPrefix(data, []byte("%PDF-")) {
		attachment.MediaType = llm.PDF
		attachment.Pages = len(pageObject().FindAllIndex(data, -1)) // 0, for unknown, if they are compressed
	}
	extension := path.Base(attachment.MediaType)
	if attachment.MediaType != "" {
		q.Attachments = append(q.Attachments, attachment)
	} else {
		doc, err := st.Documents.Parse(ctx, file, data)
		if errors.Is(err, document.ErrNotText) {
			err = fmt.Errorf("%w, nor a PNG, JPEG, GIF or WebP image", err)
		}
		if err != nil {
			st.noteUnreadUpload(s, file, err)
			return 0, err
		}
		text := doc.Text()
		q.Documents = agent.Paragraphs(q.Documents, fmt.Sprintf("<document name=%q>\n%s\n</document>", attachment.Name, text))
		data, extension = []byte(st.Secrets.Masked(text)), "txt"
	}
	if st.Recorded {
		kept, err := st.agents.runtime.Keep(data, extension)
		if err != nil {
			return 0, err
		}
		s.Emit(event.Event{Type: event.Log, Text: fmt.Sprintf("attached %s, which the record keeps as %s", attachment.Name, kept)})
	}
	return len(data), nil
}

func readAttachment(file string) ([]byte, error) {
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return nil, errors.Unwrap(err) // without the path, which the caller names
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case info.Size() == 0:
		return nil, errors.New("it is empty")
	case info.Size() > maxAttached:
		return nil, errors.New("it is larger than the limit of 50 MiB")
	}
	return os.ReadFile(file)
}

var pageObject = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/Type\s*/Page\b`) })
