package document

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	ServeIfAsked()
	os.Exit(m.Run())
}

// shared loads the PDF engine once for all tests.
var shared Reader

// textOf returns a file's text, or "error: " and why it has none.
func textOf(t *testing.T, name string, data []byte) string {
	doc, err := shared.Parse(t.Context(), name, data)
	if err != nil {
		return "error: " + err.Error()
	}
	return doc.Text()
}

func load(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func expect(t *testing.T, name, got string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%s: nothing matches %q in:\n%.3000s", name, pattern, got)
		}
	}
}

func TestPublicDocuments(t *testing.T) {
	const dir = "../../../../shared/corpus/documents"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the public documents are not in ../shared/corpus")
	}
	for name, patterns := range map[string][]string{
		"test.docx":                       {`314b0a30-5b04-470b-b9f7-eed2c2bec74a`, `\| 49e168b7-d2ae-407f-a055-2167576f39a1 \|`, `(?m)^# Abstract$`},
		"test.xlsx":                       {`(?s)^\[Sheet: Sheet1\].*\| Gamma \|.*6ff4173b-42a5-4784-9b19-f49caff4d93d.*\[Sheet: `},
		"test.pptx":                       {`\[Slide 2\]\n\n# 2cdda5c8-e50e-4db4-b5f0-9722a649f455`, `1b92870d-e3b5-4e65-8153-919f4ff45592`},
		"test.pdf":                        {`While there is contemporaneous exploration`},
		"test_blog.html":                  {`an example where high cost can easily prevent`},
		"multicolumn.pdf":                 {`This is a sample document with two columns`, `(?s)\[Page 3\].*\| Austria \| 8.9 \| 83,879 \| Vienna \| German \|`},
		"libreoffice-writer-password.pdf": {`^error: it needs a password`},
		"imagemagick-lzw.pdf":             {`^error: it has no text, only images`},
	} {
		got := textOf(t, name, load(t, filepath.Join(dir, name)))
		expect(t, name, got, patterns...)
		if strings.Contains(got, "function(") {
			t.Errorf("%s: a script is in the text", name)
		}
	}
}

// LibreOffice made terms.docx and terms.pdf from one text, and python-pptx made deck.pptx. Each NAME.md is the text of NAME.
func TestSamples(t *testing.T) {
	for _, name := range []string{"terms.docx", "terms.pdf", "deck.pptx", "page.html"} {
		path := filepath.Join("testdata", name)
		got := textOf(t, name, load(t, path)) + "\n"
		if os.Getenv("UPDATE") == "1" {
			_ = os.WriteFile(path+".md", []byte(got), 0o644) // the comparison shows a failure
		}
		if want := string(load(t, path+".md")); got != want {
			t.Errorf("%s gives:\n%s\nwant:\n%s", name, got, want)
		}
	}
}

func zipped(files ...string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for i := 0; i < len(files); i += 2 {
		file, _ := archive.Create(files[i]) // a buffer takes every write
		_, _ = file.Write([]byte(files[i+1]))
	}
	_ = archive.Close()
	return data.Bytes()
}

func docx(body, numbering string) []byte {
	const rel = `<Relationships><Relationship Id="r" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/%s" Target="%s"/></Relationships>`
	return zipped("_rels/.rels", fmt.Sprintf(rel, "officeDocument", "/word/document2.xml"), "word/_rels/document2.xml.rels", fmt.Sprintf(rel, "numbering", "numbering.xml"),
		"word/document2.xml", "\uFEFF<document><body>"+body+"</body></document>", "word/numbering.xml", "<numbering>"+numbering+"</numbering>")
}

// pdf returns a file with a page for each list of drawing commands.
func pdf(pages ...string) []byte {
	var kids, objects string
	for i, page := range pages {
		kids += fmt.Sprintf("%d 0 R ", 3+2*i)
		objects += fmt.Sprintf("%d 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents %d 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n", 3+2*i, 4+2*i)
		objects += fmt.Sprintf("%d 0 obj<</Length %d>>stream\n%s\nendstream endobj\n", 4+2*i, len(page), page)
	}
	return fmt.Appendf(nil, "%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[%s]/Count %d>>endobj\n%strailer<</Root 1 0 R>>\n%%%%EOF", kids, len(pages), objects)
}

func at(x, y int, text string) string {
	return fmt.Sprintf("BT /F 10 Tf %d %d Td (%s) Tj ET\n", x, y, text)
}

func TestFiles(t *testing.T) {
	const scan = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n"
	item := func(list, depth int) string {
		return fmt.Sprintf(`<p><pPr><numPr><ilvl val="%d"/><numId val="%d"/></numPr></pPr><r><t>x</t></r></p>`, depth, list)
	}
	const lists = `<abstractNum abstractNumId="0"><lvl ilvl="0"><start val="4"/><numFmt val="upperRoman"/><lvlText val="%1."/></lvl>
		<lvl ilvl="1"><start val="1"/><numFmt val="decimal"/><isLgl/><lvlText val="%1.%2"/></lvl></abstractNum><num numId="1"><abstractNumId val="0"/></num>
		<num numId="2"><abstractNumId val="0"/><lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num>`
	for _, c := range []struct {
		name string
		data []byte
		want string
	}{
		{"text.txt", []byte("\uFEFFa\r\nb\r\n"), `^a\nb\n$`},
		{"empty.txt", nil, `^$`},
		{"utf16.txt", []byte("\xFF\xFEh\x00i\x00"), `^hi$`},
		{"latin.txt", []byte("caf\xE9"), `^error: it is not UTF-8; save`},
		{"picture.png", []byte("\x89PNG\x00"), `^error: it is not UTF-8 text, nor a PDF`},
		{"files.zip", zipped("a.txt", "a"), `^error: it is not UTF-8 text, nor a PDF`},
		{"latin.HTM", []byte("<meta charset=iso-8859-1><p>caf\xE9"), `^café$`},
		{"late.html", []byte("<!--" + strings.Repeat(" ", 2000) + "--><p>café"), `^café$`},
		{"app.html", []byte("<title>App</title><script>draw()</script>"), `^error: it has no text$`},
		{"empty.pdf", nil, `^error: it is damaged`},
		{"cut.pdf", load(t, "testdata/terms.pdf")[:3000], `^error: it is damaged`},
		{"no extension", pdf(at(50, 700, "one"), "", at(50, 700, "three")), `^\[Page 1\]\n\none\n\n\[Page 2\]\n\n\[Page 3\]\n\nthree$`},
		{"scan.pdf", pdf(scan, scan), `^error: it has no text, only images`},
		{"mixed.pdf", pdf(at(50, 700, "one"), scan, scan+at(50, 20, "Scanned")), `one\n\n\[Page 2: an image.*\n\n\[Page 3: an image.*\n\nScanned$`},
		{"hyphens.pdf", pdf(at(50, 700, "an explo-") + at(50, 688, "ration of INV-") + at(50, 676, "2024")), `an exploration of INV-2024$`},
		{"columns.pdf", pdf(at(50, 700, "Item") + at(50, 686, "Bolt") + at(50, 672, "Nut") + at(200, 700, "Price") + at(200, 686, "0.10") + at(200, 672, "0.05")), `Bolt.*0.10.*\n.*Nut.*0.05`},
		{"ragged.pdf", pdf(at(50, 700, "id") + at(200, 700, "name") + at(100, 686, "1") + at(200, 686, "Ann")), `\nid name\n1 Ann$`},
		{"cut.docx", load(t, "testdata/terms.docx")[:3000], `^error: it is damaged`},
		{"broken.docx", docx("<p>", ""), `^error: it is damaged: word/document2.xml`},
		{"blank.docx", docx("<p/>", ""), `^error: it has no text$`},
		{"bomb.docx", docx(strings.Repeat(" ", maxUnpacked), ""), `^error: it unpacks to more than the limit of 64 MiB`},
		{"deep.docx", docx(strings.Repeat("<p>", 1000), ""), `nest too deeply`},
		{"locked.docx", []byte(compoundMark + "E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00k\x00a\x00g\x00e\x00"), `^error: it needs a password`},
		{"old.doc", []byte(compoundMark), `^error: .*save it as DOCX`},
		{"open.odt", zipped("content.xml", ""), `^error: .*save it as DOCX`},
		{"lists.docx", docx(item(1, 0)+item(1, 1)+item(1, 1)+item(1, 0)+item(1, 1)+item(2, 0)+item(2, 0), lists), `^IV. x\n  4.1 x\n  4.2 x\nV. x\n  5.1 x\nI. x\nII. x$`},
		{"unseen.docx", docx(`<p><r><instrText>PAGE</instrText></r><r><t>a</t></r><r><rPr><vanish/></rPr><t>b</t></r><moveFrom><r><t>c</t></r></moveFrom><sdt><sdtContent><r><t>d</t></r></sdtContent></sdt></p>`, ""), `^ad$`},
		{"struck.docx", docx(`<p><r><rPr><strike/></rPr><t>1</t></r><r><rPr><dstrike/></rPr><t>00</t></r><r><rPr><strike val="0"/></rPr><t>80</t></r></p>`, ""), `^~~100~~80$`},
		{"half.docx", docx(`<p><oMath><f><num><r><t>1</t></r></num><den><r><t>2</t></r></den></f></oMath></p>`, ""), `^\(1\)/\(2\)$`},
	} {
		expect(t, c.name, textOf(t, c.name, c.data), c.want)
	}
}

func TestAPageThatNeverEnds(t *testing.T) {
	// The page draws one long and empty form again and again, which would take hours.
	form := strings.Repeat("q Q ", 1<<20)
	endless := bytes.Replace(pdf(strings.Repeat("/X Do ", 20000)), []byte("/Resources<<"), []byte("/Resources<</XObject<</X 9 0 R>>"), 1)
	endless = bytes.Replace(endless, []byte("trailer"), fmt.Appendf(nil, "9 0 obj<</Subtype/Form/BBox[0 0 1 1]/Length %d>>stream\n%s\nendstream endobj\ntrailer", len(form), form), 1)

	hasty := Reader{pdf: pdfReaders{pageTime: 100 * time.Millisecond}}
	_, err := hasty.Parse(t.Context(), "a.pdf", endless)
	expect(t, "the limit", fmt.Sprint(err), `^page 1 takes longer to read than the limit of 0.1 seconds$`)

	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err = shared.Parse(ctx, "a.pdf", endless)
	expect(t, "an interruption", fmt.Sprint(err), `deadline exceeded`)
	expect(t, "the next file", textOf(t, "a.pdf", pdf(at(50, 700, "one"))), `one$`)
}

// Whatever is wrong with a file, the answer is a text or an error.
func TestDamageIsNeverAnEmptyText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"terms.docx", "terms.pdf", "deck.pptx"} {
		for range 15 {
			data := load(t, filepath.Join("testdata", name))
			for range 1 + random.IntN(20) {
				data[random.IntN(len(data))] = byte(random.Uint32())
			}
			if textOf(t, name, data) == "" {
				t.Errorf("%s gave nothing", name)
			}
		}
	}
}

func TestCacheGoesByContent(t *testing.T) {
	extracted := 0
	cache := Cache{Dir: filepath.Join(t.TempDir(), "texts"), Refuses: func(text string) bool { return text == "secret" }}
	check := func(data string, want int) {
		t.Helper()
		doc, err := cache.get(PDF, []byte(data), func() (Document, error) { extracted++; return FromText(data), nil })
		if err != nil || doc.Text() != data || extracted != want {
			t.Fatalf("%s: got %q, %v, after %d extractions; want %d", data, doc.Text(), err, extracted, want)
		}
	}
	check("a", 1)
	check("a", 1)
	stored, _ := filepath.Glob(filepath.Join(cache.Dir, "*.json"))
	if len(stored) != 1 || os.Truncate(stored[0], 5) != nil {
		t.Fatalf("the cache holds %v", stored)
	}
	check("a", 2)
	check("b", 3)
	check("secret", 4)
	check("secret", 5)
}
