// Package document turns PDF, Word, PowerPoint, Excel and HTML files into text, with headings,
// lists and tables as Markdown. Begin at [Reader.Parse]; each format has a file.
//
// A file that gives no text is an error that says why, never an empty text.
package document

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"braidrun/pkg/internal/textfile"
)

// MaxSize is the limit on a document's file, in bytes. Its text may be textfile.MaxSize.
const MaxSize = 256 << 20

// The faults that a caller may want to tell from the others.
var (
	ErrNotText = errors.New("it is not UTF-8 text, nor a PDF, DOCX, PPTX, XLSX or HTML file") // a picture, say
	ErrNoText  = errors.New("it has no text")
)

var (
	errPassword     = errors.New("it needs a password; save a copy without one")
	errOtherOffice  = errors.New("it is in an old Office format, or in OpenDocument; save it as DOCX, PPTX or XLSX")
	errDamaged      = errors.New("it is damaged")
	errFileTooLarge = errors.New("it is larger than the limit of 256 MiB")
	errTextTooLarge = errors.New("its text is larger than the limit of 16 MiB")
)

// Format is a way of storing text.
type Format string

// The formats. Office is DOCX, PPTX or XLSX, which only the whole file tells apart.
const (
	Plain  Format = "plain"
	PDF    Format = "pdf"
	Office Format = "office"
	HTML   Format = "html"
)

// FormatOf tells a file's format from its first bytes, and failing that from its name.
func FormatOf(name string, head []byte) Format {
	switch {
	case bytes.HasPrefix(head, []byte("%PDF-")):
		return PDF
	case bytes.HasPrefix(head, []byte(zipMark)), bytes.HasPrefix(head, []byte(compoundMark)):
		return Office
	}
	switch strings.ToLower(filepath.Ext(name)) {
	case ".pdf":
		return PDF
	case ".docx", ".pptx", ".xlsx":
		return Office
	case ".html", ".htm", ".xhtml":
		return HTML
	}
	return Plain
}

// Document is the text of a file.
type Document struct {
	Parts []Part `json:"parts"`
}

// Place says where in its file a part is. At most one field is set.
type Place struct {
	Page  int    `json:"page,omitempty"`  // from 1
	Slide int    `json:"slide,omitempty"` // from 1
	Sheet string `json:"sheet,omitempty"`
}

// Part is a page, a slide or a sheet, or all of a file that has none of these.
type Part struct {
	Place
	Text string `json:"text"`
	// Scanned is set for a page that is an image, with little or no text beside it.
	Scanned bool `json:"scanned,omitempty"`
}

// FromText returns a document that is one text.
func FromText(text string) Document { return Document{[]Part{{Text: text}}} }

// Text returns the whole text, with a line that names each part.
func (d Document) Text() string {
	if len(d.Parts) == 1 && d.Parts[0].label() == "" {
		return d.Parts[0].Text
	}
	var all blocks
	for _, part := range d.Parts {
		all.add(part.label())
		all.add(part.Text)
	}
	return all.String()
}

func (p Part) label() string {
	switch {
	case p.Scanned:
		return fmt.Sprintf("[Page %d: an image, whose text cannot be read]", p.Page)
	case p.Page > 0:
		return fmt.Sprintf("[Page %d]", p.Page)
	case p.Slide > 0:
		return fmt.Sprintf("[Slide %d]", p.Slide)
	case p.Sheet != "":
		return fmt.Sprintf("[Sheet: %s]", p.Sheet)
	}
	return ""
}

// Reader reads documents. It is safe for concurrent use, and the zero value is ready. A process
// should have only one, since each keeps child processes of its own for PDFs.
type Reader struct {
	pdf pdfReaders
}

// Read returns the text of a document or of a text file. Its error names the path once.
func (r *Reader) Read(ctx context.Context, path string) (Document, error) {
	return r.ReadCached(ctx, path, Cache{})
}

// ReadCached is Read that extracts no text that a cache holds.
func (r *Reader) ReadCached(ctx context.Context, path string, cache Cache) (doc Document, err error) {
	file, err := os.Open(path)
	var data []byte
	if err == nil {
		defer file.Close()
		data, err = ReadAll(file)
	}
	if err == nil {
		doc, err = cache.get(FormatOf(path, data), data, func() (Document, error) { return r.Parse(ctx, path, data) })
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return Document{}, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return doc, nil
}

// ReadAll returns a file's bytes, up to MaxSize.
func ReadAll(from io.Reader) ([]byte, error) {
	var data bytes.Buffer
	if file, ok := from.(*os.File); ok {
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		if info.Size() > MaxSize {
			return nil, errFileTooLarge
		}
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	_, err := data.ReadFrom(io.LimitReader(from, MaxSize+1))
	if data.Len() > MaxSize {
		return nil, errFileTooLarge
	}
	return data.Bytes(), err
}

// Parse is Read for a file's bytes. The name only hints at the format, and is not in the error.
func (r *Reader) Parse(ctx context.Context, name string, data []byte) (Document, error) {
	var parts []Part
	var err error
	switch FormatOf(name, data) {
	case Plain:
		return plainText(data)
	case PDF:
		parts, err = r.pdf.read(ctx, data)
	case Office:
		parts, err = readOffice(ctx, data)
	case HTML:
		parts = make([]Part, 1)
		parts[0].Text, err = WebPage(ctx, data, "", "")
	}
	if err != nil {
		return Document{}, err
	}
	size, scanned := 0, false
	for _, part := range parts {
		size += len(part.Text)
		scanned = scanned || part.Scanned
	}
	switch {
	case size > textfile.MaxSize:
		return Document{}, errTextTooLarge
	case size == 0 && scanned:
		return Document{}, fmt.Errorf("%w, only images, as a scan has; run OCR on it, or show it to a model with attachments", ErrNoText)
	case size == 0:
		return Document{}, ErrNoText
	}
	return Document{parts}, nil
}

func plainText(data []byte) (Document, error) {
	text, err := textfile.ReadAll(bytes.NewReader(data))
	switch {
	case strings.ContainsRune(text, 0), err != nil && bytes.IndexByte(data, 0) >= 0:
		return Document{}, ErrNotText
	case err != nil:
		return Document{}, err
	case !utf8.ValidString(text):
		return Document{}, errors.New("it is not UTF-8; save it in that encoding")
	}
	return FromText(text), nil
}
