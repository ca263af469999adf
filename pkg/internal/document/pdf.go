package document

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"braidrun/pkg/internal/textfile"
)

// pdfFile is an open PDF. Closing the engine frees all that it has loaded.
type pdfFile struct {
	engine pdfium.Pdfium
	doc    references.FPDF_DOCUMENT
	isForm bool
}

// pdfPage is what a page holds.
type pdfPage struct {
	lines   []line
	fields  string // what a form has been filled in with
	scanned bool
}

// read tells begin of each page before it is read.
func (e *pdfEngine) read(request pdfRequest, begin func(page int)) ([]Part, error) {
	engine, err := e.instance(request.CacheDirs)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	begin(1) // opening the file is timed too
	opened, err := engine.OpenDocument(&requests.OpenDocument{File: &request.Data})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return nil, errPassword
	}
	if err != nil {
		return nil, errDamaged
	}
	form, err := engine.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: opened.Document})
	if err != nil {
		return nil, errDamaged
	}
	pages, err := pdfFile{engine, opened.Document, form.FormType != enums.FPDF_FORMTYPE_NONE}.pages(begin)
	if err != nil {
		return nil, err
	}
	body := bodySize(pages)
	parts := make([]Part, len(pages))
	for i, page := range pages {
		parts[i] = Part{Place: Place{Page: i + 1}, Text: strings.TrimSpace(layOut(page.lines, body) + "\n\n" + page.fields), Scanned: page.scanned}
	}
	return parts, nil
}

func (f pdfFile) pages(begin func(page int)) (pages []pdfPage, _ error) {
	count, err := f.engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: f.doc})
	if err != nil {
		return nil, errDamaged
	}
	size := 0
	for i := range count.PageCount {
		begin(i + 1)
		page, err := f.page(i)
		if err != nil { // the engine's own account is a stack trace
			return nil, fmt.Errorf("%w at page %d, or unpacks to more than the limit of 512 MiB", errDamaged, i+1)
		}
		size += letters(page.lines...)
		if size > textfile.MaxSize {
			return nil, errTextTooLarge
		}
		pages = append(pages, page)
	}
	return pages, nil
}

func (f pdfFile) page(index int) (p pdfPage, err error) {
	const stamp = 100 // bytes: the most text that a scanner adds to a page
	page := requests.Page{ByIndex: &requests.PageByIndex{Document: f.doc, Index: index}}
	loaded, err := f.engine.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return p, err
	}
	p.lines, err = pdfText{f.engine, loaded.TextPage}.lines()
	if err != nil {
		return p, err
	}
	_, err = f.engine.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage})
	if err == nil && letters(p.lines...) <= stamp {
		p.scanned, err = f.pictured(page, len(p.lines) == 0)
	}
	if err == nil && f.isForm {
		p.fields, err = f.fields(page)
	}
	return p, err
}

// fields returns a table of a form's values, which are no part of the page's own text.
func (f pdfFile) fields(page requests.Page) (string, error) {
	form, err := f.engine.GetForm(&requests.GetForm{Page: page})
	if err != nil {
		return "", err
	}
	rows := [][]string{{"Form field", "Value"}}
	for _, field := range form.Fields {
		value := strings.Join(field.Values, ", ")
		if field.Value != nil {
			value = *field.Value
		} else if field.IsChecked != nil {
			value = checkBox(*field.IsChecked)
		}
		if value != "" {
			rows = append(rows, []string{cmp.Or(field.ToolTip, field.Name), value})
		}
	}
	if len(rows) == 1 {
		return "", nil
	}
	return table(rows), nil
}

// pictured reports whether an image covers most of a page. On one with no text, any drawing counts.
func (f pdfFile) pictured(page requests.Page, bare bool) (bool, error) {
	objects, err := f.engine.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})
	if err != nil {
		return false, err
	}
	size, err := f.engine.GetPageSize(&requests.GetPageSize{Page: page})
	if err != nil {
		return false, err
	}
	const frame = 3 // the most lines and fills that a blank page has
	if bare && objects.Count > frame {
		return true, nil
	}
	for i := range objects.Count {
		object, err := f.engine.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: page, Index: i})
		if err != nil {
			return false, err
		}
		kind, err := f.engine.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
		if err != nil {
			return false, err
		}
		if kind.Type != enums.FPDF_PAGEOBJ_IMAGE && (!bare || kind.Type != enums.FPDF_PAGEOBJ_FORM) {
			continue
		}
		box, err := f.engine.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object.PageObject})
		if err != nil {
			return false, err
		}
		if bare || float64((box.Right-box.Left)*(box.Top-box.Bottom)) > size.Width*size.Height/2 {
			return true, nil
		}
	}
	return false, nil
}
