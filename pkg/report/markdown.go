package report

import (
	"bytes"
	"encoding/json"
	"html/template"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/terminal"
)

// markdownLimit is the size in bytes past which a text is shown as it is. Some Markdown takes a time
// to parse that grows with the square of its length.
const markdownLimit = 64 << 10

var markdown = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(goldmark.WithExtensions(extension.GFM),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(inert{}, 0))))
})

// Rendered returns a result or a reply as HTML that runs and fetches nothing. JSON is indented, and
// any other text is taken for Markdown.
func Rendered(text string) template.HTML {
	text = terminal.CleanLines(text)
	var b bytes.Buffer
	if jsontext.IsContainer(text) || len(text) > markdownLimit || markdown().Convert([]byte(text), &b) != nil {
		b.Reset()
		b.WriteString("<pre><code>" + template.HTMLEscapeString(indented(text)) + "</code></pre>")
	}
	// Every < of the text has been escaped, so these can only be our own tags.
	return template.HTML(strings.NewReplacer( //nolint:gosec // see above
		"<pre>", `<div class="code"><button class="copy" type="button" hidden>Copy</button><pre tabindex="0">`,
		"</pre>", "</pre></div>").Replace(b.String()))
}

// indented lays out a JSON object or array with all its digits, and returns any other text as it is.
func indented(text string) string {
	var b bytes.Buffer
	// Indentation grows with the square of the depth, which the count of brackets in a row gives away.
	if !jsontext.IsContainer(text) || strings.Contains(text, strings.Repeat("]", 50)) || strings.Contains(text, strings.Repeat("}", 50)) ||
		json.Indent(&b, []byte(text), "", "  ") != nil {
		return text
	}
	return b.String()
}

// inert shows HTML as the text that it is, and an image as a link: to fetch one would tell its host what the reader sees.
type inert struct{}

func (inert) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindRawHTML, func(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			template.HTMLEscape(w, n.(*ast.RawHTML).Segments.Value(source))
		}
		return ast.WalkSkipChildren, nil
	})
	r.Register(ast.KindHTMLBlock, func(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		text := string(n.Lines().Value(source))
		if block := n.(*ast.HTMLBlock); block.HasClosure() {
			text += string(block.ClosureLine.Value(source))
		}
		_, err := w.WriteString(`<p class="text">` + template.HTMLEscapeString(text) + "</p>\n")
		return ast.WalkContinue, err
	})
	r.Register(ast.KindImage, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		tag := "</a>"
		if entering {
			tag = "<a>image: "
			if address := util.URLEscape(n.(*ast.Image).Destination, true); bytes.HasPrefix(address, []byte("http")) {
				tag = `<a href="` + template.HTMLEscapeString(string(address)) + `">image: `
			}
		}
		_, err := w.WriteString(tag)
		return ast.WalkContinue, err
	})
}
