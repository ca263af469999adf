package tools

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"braidrun/pkg/internal/document"
	"braidrun/pkg/internal/textfile"
)

func (w *workspace) fileTools() []Tool {
	where := "Relative paths start at the working directory."
	if !w.grantsWrite() && !w.host.mayAllow(Write) {
		where += " You may write only under the output directory."
	}
	return []Tool{
		New("read_file", "Read a text file, an image, or the text of a PDF, DOCX, PPTX, XLSX or HTML file, in the working directory or the output directory.", w.read),
		New("list_directory", "List a directory, with the size of each file.", w.list),
		New("search_files", "Find files by name, or the lines in them that match a pattern.", w.search),
		New("write_file", "Create or replace a file, and the folders above it. "+where, w.write),
		New("write_spreadsheet", "Create or replace a spreadsheet of one table. Cells are values, never formulas. "+where, w.writeSpreadsheet),
		New("edit_file", "Replace a passage of a text file. "+where, w.edit),
		New("move_file", "Move or rename a file. It never replaces another. "+where, w.move),
		New("delete_file", "Delete a file or an empty directory. "+where, w.remove),
	}
}

var errBinary = errors.New("is not a text file")

// textLines reads a file by lines, as UTF-8 and without their ends.
func textLines(file io.Reader) (*bufio.Scanner, error) {
	reader := bufio.NewReader(textfile.NewReader(file))
	if head, _ := reader.Peek(4096); bytes.IndexByte(head, 0) >= 0 {
		return nil, errBinary
	}
	lines := bufio.NewScanner(reader)
	lines.Buffer(nil, maxResult)
	return lines, nil
}

type readArgs struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line,omitempty" jsonschema:"The first line to read, from 1"`
	Lines     int    `json:"lines,omitempty" jsonschema:"The most lines to read"`
	Markup    bool   `json:"markup,omitempty" jsonschema:"For HTML: give the file as it is written, not its text"`
}

func (w *workspace) read(ctx context.Context, args readArgs) (string, error) {
	s, err := w.open(ctx, args.Path, false)
	if err != nil {
		return "", err
	}
	defer s.root.Close()
	file, err := s.openFile(s.name)
	if err != nil {
		return "", fileError(args.Path, err)
	}
	defer file.Close()
	if shown, err := readImage(ctx, file, filepath.Base(args.Path)); shown != "" || err != nil {
		return shown, fileError(args.Path, err)
	}
	content, err := w.content(ctx, file, args)
	if err != nil {
		return "", fileError(args.Path, err)
	}
	lines, err := textLines(content)
	if err != nil {
		return "", fileError(args.Path, err)
	}
	const noteSize = 100
	var text strings.Builder
	number, first := 0, max(args.StartLine, 1)
	for lines.Scan() && ctx.Err() == nil {
		number++
		if number < first {
			continue
		}
		if number > first && (number-first == args.Lines || text.Len()+len(lines.Bytes()) > pageSize-noteSize) {
			return fmt.Sprintf("%s[cut after line %d; for the rest call read_file with start_line %d]", text.String(), number-1, number), nil
		}
		text.Write(lines.Bytes())
		text.WriteByte('\n')
	}
	switch err := errors.Join(lines.Err(), ctx.Err()); {
	case err != nil:
		return "", fileError(args.Path, err)
	case number == 0:
		return "[the file is empty]", nil
	case number < first:
		return "", fmt.Errorf("%s has only %d lines", args.Path, number)
	}
	return text.String(), nil
}

// content returns a document's text, and any other file as it is.
func (w *workspace) content(ctx context.Context, file *os.File, args readArgs) (io.Reader, error) {
	head := make([]byte, 8)
	n, _ := file.ReadAt(head, 0) // a fault shows again when the rest is read
	format := document.FormatOf(args.Path, head[:n])
	if format == document.Plain || format == document.HTML && args.Markup {
		return file, nil
	}
	data, err := document.ReadAll(file)
	if err != nil {
		return nil, err
	}
	doc, err := w.host.Documents.Parse(ctx, args.Path, data)
	switch {
	case format != document.HTML:
		return strings.NewReader(doc.Text()), err
	case errors.Is(err, document.ErrNoText):
		return bytes.NewReader(data), nil // its scripts are all that there is to read
	}
	return strings.NewReader("[the text of the page; to see or edit its HTML, call read_file with markup]\n" + doc.Text()), err
}

// change runs do on a path that the agent may write, one change at a time.
func (w *workspace) change(ctx context.Context, path string, do func(*spot) error) error {
	s, err := w.open(ctx, path, true)
	if err != nil {
		return err
	}
	defer s.root.Close()
	w.writing.Lock()
	defer w.writing.Unlock()
	return fileError(path, do(s))
}

// replace gives a file new content in one step, so that a failure leaves the old content whole.
func (s *spot) replace(content io.Reader, mode fs.FileMode) error {
	old, err := s.root.Stat(s.name)
	if err == nil && !old.Mode().IsRegular() {
		return errors.New("is not a regular file")
	}
	if err == nil && old.Mode()&0o200 == 0 {
		return errors.New("is read-only")
	}
	if err := s.root.MkdirAll(filepath.Dir(s.name), 0o777); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(s.name), ".tmp-"+rand.Text())
	file, err := s.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if old != nil {
		err = file.Chmod(old.Mode())
	}
	if err == nil {
		_, err = io.Copy(file, content)
	}
	err = errors.Join(err, file.Close())
	if err == nil {
		err = s.root.Rename(temp, s.name)
	}
	if err != nil {
		_ = s.root.Remove(temp)
	}
	return err
}

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (w *workspace) write(ctx context.Context, args writeArgs) (string, error) {
	err := w.change(ctx, args.Path, func(s *spot) error { return s.replace(strings.NewReader(args.Content), 0o666) })
	return done(err, "wrote %d bytes to %s", len(args.Content), args.Path)
}

func done(err error, format string, args ...any) (string, error) {
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(format, args...), nil
}

type editArgs struct {
	Path string `json:"path"`
	Old  string `json:"old" jsonschema:"The passage, exactly as it stands in the file"`
	New  string `json:"new" jsonschema:"What to put in its place"`
	All  bool   `json:"all,omitempty" jsonschema:"Replace it wherever it occurs; otherwise it must occur once"`
}

func (w *workspace) edit(ctx context.Context, args editArgs) (string, error) {
	count := 0
	err := w.change(ctx, args.Path, func(s *spot) error {
		file, err := s.openFile(s.name)
		if err != nil {
			return err
		}
		data, err := io.ReadAll(io.LimitReader(file, textfile.MaxSize+1))
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
		text, old, replacement := string(data), args.Old, args.New
		// read_file shows no CR, so the passage has none; the file keeps its line ends.
		if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
			if crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n"); strings.Contains(text, crlf.Replace(old)) {
				old, replacement = crlf.Replace(old), crlf.Replace(replacement)
			}
		}
		count = strings.Count(text, old)
		switch {
		case len(text) > textfile.MaxSize:
			return textfile.ErrTooLarge
		case strings.Contains(text, "\x00"):
			return errors.New("is not UTF-8 text")
		case old == "" || count == 0:
			return errors.New("the passage is not in the file")
		case count > 1 && !args.All:
			return fmt.Errorf("the passage occurs %d times; give more of it, or set all", count)
		}
		return s.replace(strings.NewReader(strings.ReplaceAll(text, old, replacement)), 0o666)
	})
	return done(err, "replaced %d in %s", count, args.Path)
}

// notLink refuses a link, since open has followed it: removing it would remove its target.
func (w *workspace) notLink(path string) error {
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.setup.WorkDir, path)
	}
	if info, err := os.Lstat(filepath.Clean(path)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return errors.New("is a link")
	}
	return nil
}

type moveArgs struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (w *workspace) move(ctx context.Context, args moveArgs) (string, error) {
	to, err := w.open(ctx, args.To, true)
	if err != nil {
		return "", err
	}
	defer to.root.Close()
	err = w.change(ctx, args.From, func(from *spot) error {
		if err := w.notLink(args.From); err != nil {
			return err
		}
		if _, err := to.root.Lstat(to.name); err == nil {
			return fmt.Errorf("%s already exists", args.To)
		}
		// A copy also works from one directory's root to the other's.
		file, err := from.openFile(from.name)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err == nil {
			err = to.replace(file, info.Mode().Perm())
		}
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
		return from.root.Remove(from.name)
	})
	return done(err, "moved %s to %s", args.From, args.To)
}

type pathArgs struct {
	Path string `json:"path"`
}

func (w *workspace) remove(ctx context.Context, args pathArgs) (string, error) {
	err := w.change(ctx, args.Path, func(s *spot) error {
		if err := w.notLink(args.Path); err != nil {
			return err
		}
		return s.root.Remove(s.name)
	})
	return done(err, "deleted %s", args.Path)
}
