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
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/terminal"
)

// markdownLimit is the size in bytes past which a text is shown as it is.
const markdownLimit = 64 << 10

// tangled reports a text that could take seconds to render, as a visitor may send one on purpose. The
// parser scans ahead from each link, and gives every line of a table as many cells as the first.
func tangled(text string) bool {
	lines, columns := 0, 0
	for line := range strings.Lines(text) {
		lines, columns = lines+1, max(columns, strings.Count(line, "|"))
	}
	return len(text) > markdownLimit || strings.Count(text, "[")*len(text) > 30e6 || lines*columns > 50e3
}

var markdown = sync.OnceValue(func() goldmark.Markdown {
	// With no definitions of links, which would make a line such as "[status]: ok" vanish.
	plain := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...), parser.WithInlineParsers(parser.DefaultInlineParsers()...))
	return goldmark.New(goldmark.WithParser(plain), goldmark.WithExtensions(extension.GFM),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(inert{}, 0))))
})

// Rendered returns a result or a reply as HTML that runs and fetches nothing. JSON is indented, and
// any other text is taken for Markdown.
func Rendered(text string) template.HTML {
	text = terminal.CleanLines(text)
	var b bytes.Buffer
	if jsontext.IsContainer(text) || tangled(text) || markdown().Convert([]byte(text), &b) != nil {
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
	if !jsontext.IsContainer(text) || tooDeep(text) || json.Indent(&b, []byte(text), "", "  ") != nil {
		return text
	}
	return b.String()
}

// tooDeep reports JSON whose indentation would be many times its own size.
func tooDeep(text string) bool {
	const deepest = 20
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= deepest; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '[' || c == '{'):
			depth++
		case !quoted && (c == ']' || c == '}'):
			depth--
		}
	}
	return depth > deepest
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
