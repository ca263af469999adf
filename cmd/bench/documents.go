//go:build unix

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// documents times reading a PDF into NAME_content, beside MarkItDown if that is installed. The round
// that warms up compiles the PDF reader.
func documents(b *bench) error {
	const flow = `variables: {doc: null}
variable_types: {doc: file}
workflow: [{step: text, response: {body: "{{var:doc_content}}"}}]`
	header("PDF", "braidrun", "MarkItDown", "MarkItDown / braidrun")
	for _, pages := range []int{1, 100, 1000} {
		if err := errors.Join(b.write("flow.yaml", flow), b.write("doc.pdf", pdfOf(pages))); err != nil {
			return err
		}
		commands := [][]string{{b.braidrun, "run", "flow.yaml", "--var", "doc=doc.pdf"}}
		if _, err := exec.LookPath("markitdown"); err == nil && pages <= 100 {
			commands = append(commands, []string{"markitdown", "doc.pdf"})
		}
		got, err := b.compare(b.runs, commands...)
		if err != nil {
			return err
		}
		row(besidePeer(fmt.Sprintf("pages: %d", pages), got)...)
	}
	return nil
}

// pdfOf returns a PDF whose pages are full of text, with 50 lines each.
func pdfOf(pages int) string {
	kids := lines(pages, func(i int) string { return fmt.Sprintf("%d 0 R ", 4+2*i) })
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", fmt.Sprintf("<</Type/Pages/Kids[%s]/Count %d>>", kids, pages), "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"}
	for page := range pages {
		text := "BT /F 10 Tf 14 TL 60 780 Td\n" + lines(50, func(i int) string {
			return fmt.Sprintf("(Line %d of page %d says that the order was shipped on time and that it was paid in full.) '\n", i, page)
		}) + "ET"
		objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>", 5+2*page),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(text), text))
	}
	var file, index strings.Builder
	file.WriteString("%PDF-1.4\n")
	for i, object := range objects {
		fmt.Fprintf(&index, "%010d 00000 n \n", file.Len())
		fmt.Fprintf(&file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	size := len(objects) + 1
	return fmt.Sprintf("%sxref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", &file, size, &index, size, file.Len())
}
