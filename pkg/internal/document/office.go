package document

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strconv"
	"strings"

	"braidrun/pkg/internal/textfile"
)

const (
	zipMark = "PK\x03\x04"
	// compoundMark starts a .doc, .xls or .ppt, and also any Office file that has a password.
	compoundMark = "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"

	maxUnpacked = 64 << 20  // bytes of XML in a DOCX or PPTX; pictures are never unpacked
	maxElements = 2_000_000 // of that XML, since each takes far more memory than its bytes
	maxDepth    = 500       // of XML elements
)

func readOffice(ctx context.Context, data []byte) ([]Part, error) {
	if bytes.HasPrefix(data, []byte(compoundMark)) {
		if bytes.Contains(data, []byte(strings.Join(strings.Split("EncryptedPackage", ""), "\x00"))) { // in UTF-16
			return nil, errPassword
		}
		return nil, errOtherOffice
	}
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("%w, or is no Office file (%w)", errDamaged, err)
	}
	a := &archive{ctx: ctx, files: map[string]*zip.File{}}
	for _, file := range files.File {
		a.files[strings.ToLower(strings.ReplaceAll(file.Name, `\`, "/"))] = file
	}
	main := a.open("").related("officeDocument")
	var parts []Part
	switch {
	case a.err != nil:
	case main.root.name == "document":
		parts = readWord(main)
	case main.root.name == "presentation":
		parts = readSlides(main)
	case main.root.name == "workbook":
		return readSheets(ctx, data)
	case a.files["content.xml"] != nil:
		return nil, errOtherOffice
	case a.files["[content_types].xml"] != nil:
		return nil, fmt.Errorf("%w, or is no DOCX, PPTX or XLSX", errDamaged)
	default:
		return nil, ErrNotText
	}
	return parts, a.err
}

// archive is an Office file: XML parts in a zip, which name each other by relationships. It keeps
// its first fault, and from then on every part reads as empty.
type archive struct {
	ctx      context.Context
	files    map[string]*zip.File // by name in lower case
	unpacked uint64
	elements int
	err      error
}

// xmlPart is a file of an archive.
type xmlPart struct {
	archive       *archive
	root          *element
	relationships []relationship
	targets       map[string]string // by id
}

type relationship struct{ kind, target string }

// open reads a part and its relationships. The name "" gives those of the archive itself.
func (a *archive) open(name string) xmlPart {
	p := xmlPart{archive: a, root: &element{}, targets: map[string]string{}}
	if name != "" {
		p.root = a.parse(name)
	}
	dir, file := path.Split(name)
	list := dir + "_rels/" + file + ".rels"
	if a.files[strings.ToLower(list)] == nil {
		return p
	}
	for _, r := range a.parse(list).children {
		target := r.attr("Target")
		switch {
		case r.attr("TargetMode") == "External":
		case strings.HasPrefix(target, "/"):
			target = target[1:]
		default:
			target = path.Join(dir, target)
		}
		p.relationships = append(p.relationships, relationship{path.Base(r.attr("Type")), target})
		p.targets[r.attr("Id")] = target
	}
	return p
}

// related opens the first part of a kind that p names. If there is none, the part is empty.
func (p xmlPart) related(kind string) xmlPart {
	for _, r := range p.relationships {
		if r.kind == kind {
			return p.archive.open(r.target)
		}
	}
	return xmlPart{archive: p.archive, root: &element{}}
}

// follow opens the part that a relationship's id stands for.
func (p xmlPart) follow(id string) xmlPart {
	return p.archive.open(cmp.Or(p.targets[id], "the part "+id))
}

func (a *archive) parse(name string) *element {
	a.err = cmp.Or(a.err, context.Cause(a.ctx))
	if a.err != nil {
		return &element{}
	}
	root, err := a.unpack(name)
	if err != nil {
		a.err = err
		return &element{}
	}
	return root
}

func (a *archive) unpack(name string) (*element, error) {
	unescaped, _ := url.PathUnescape(name)
	file := cmp.Or(a.files[strings.ToLower(name)], a.files[strings.ToLower(unescaped)])
	if file == nil {
		return nil, fmt.Errorf("%w: %s is missing", errDamaged, name)
	}
	// archive/zip fails a file that is longer than it says.
	if file.UncompressedSize64 > maxUnpacked-a.unpacked {
		return nil, errors.New("it unpacks to more than the limit of 64 MiB, not counting pictures")
	}
	a.unpacked += file.UncompressedSize64
	content, err := file.Open()
	var root *element
	if err == nil {
		defer content.Close()
		root, err = a.parseXML(content)
	}
	if a.elements > maxElements {
		return nil, errors.New("it unpacks to more than the limit of 2 million XML elements")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", errDamaged, name, err)
	}
	return root, nil
}

// element is a node of XML. Names have no namespace, so both of the standard's dialects read alike.
// A nil element is empty, so that a path can be followed without a check at each step.
type element struct {
	name     string
	attrs    []xml.Attr
	children []*element
	text     string
}

func (a *archive) parseXML(from io.Reader) (*element, error) {
	decoder := xml.NewDecoder(textfile.NewReader(from))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil } // UTF-16, by now UTF-8
	top := &element{}
	open := []*element{top}
	var text []byte // since the last tag
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(top.children) > 0 {
			return top.children[0], nil
		}
		if err != nil {
			return nil, err
		}
		last := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			a.elements++
			if len(open) > maxDepth || a.elements > maxElements {
				return nil, errors.New("its elements nest too deeply, or are too many")
			}
			e := &element{name: token.Name.Local, attrs: token.Attr}
			// Content may be stored in several ways, for old programs and new. The first will do.
			if last.name != "AlternateContent" || len(last.children) == 0 {
				last.children = append(last.children, e)
			}
			open, text = append(open, e), text[:0]
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement:
			last.text = string(text)
			open, text = open[:len(open)-1], text[:0]
		}
	}
}

// at follows a path of children, each the first of its name.
func (e *element) at(path ...string) *element {
	if e == nil || len(path) == 0 {
		return e
	}
	for _, child := range e.children {
		if child.name == path[0] {
			return child.at(path[1:]...)
		}
	}
	return nil
}

// all returns the elements of a name at any depth beneath e, but not those inside one another.
func (e *element) all(name string) (found []*element) {
	if e == nil {
		return nil
	}
	for _, child := range e.children {
		if child.name == name {
			found = append(found, child)
		} else {
			found = append(found, child.all(name)...)
		}
	}
	return found
}

func (e *element) attr(name string) string {
	if e == nil {
		return ""
	}
	for _, a := range e.attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// ref returns the id of the relationship that e names. It may have an id of its own as well.
func (e *element) ref() string {
	if e == nil {
		return ""
	}
	for _, a := range e.attrs {
		if a.Name.Local == "id" && strings.HasSuffix(a.Name.Space, "/relationships") {
			return a.Value
		}
	}
	return ""
}

// val returns the value of the setting at a path.
func (e *element) val(path ...string) string { return e.at(path...).attr("val") }

// on reports whether the switch at a path is set.
func (e *element) on(path ...string) bool { return e.at(path...) != nil && !isOff(e.val(path...)) }

func isOff(value string) bool { return value == "0" || value == "false" || value == "off" }

// number reads a whole number, or gives the standard's default where there is none.
func number(text string, otherwise int) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return otherwise
	}
	return n
}
