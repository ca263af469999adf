package document

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"braidrun/pkg/internal/textfile"
)

// WebPage returns the text of HTML, which may be empty. For a page that was fetched, the content
// type may name its encoding, and its address completes its links.
func WebPage(ctx context.Context, data []byte, contentType, address string) (string, error) {
	if len(data) > textfile.MaxSize {
		return "", textfile.ErrTooLarge
	}
	if !utf8.Valid(data) {
		encoding, _, _ := charset.DetermineEncoding(data, contentType)
		decoded, err := encoding.NewDecoder().Bytes(data)
		if err != nil {
			return "", err
		}
		data = decoded
	}
	page, err := html.Parse(textfile.NewReader(bytes.NewReader(data)))
	if err != nil {
		return "", fmt.Errorf("%w: %w", errDamaged, err)
	}
	title := ""
	if head := dom.FindFirstNode(page, named("head")); head != nil {
		if node := dom.FindFirstNode(head, named("title")); node != nil {
			title = oneLine(dom.CollectText(node))
		}
	}
	body, err := newConverter().ConvertNode(page, converter.WithContext(ctx), converter.WithDomain(address))
	// A title alone is no text: such a page is drawn by a script.
	if err != nil || len(body) == 0 || bytes.Contains(body, []byte(title)) {
		return string(body), err
	}
	return title + "\n\n" + string(body), nil
}

func named(names ...string) func(*html.Node) bool {
	return func(n *html.Node) bool { return n.Type == html.ElementNode && slices.Contains(names, n.Data) }
}

// newConverter makes Markdown that is to be read and searched, not turned back into HTML: so
// nothing is escaped, and no marks of emphasis break up a phrase.
func newConverter() *converter.Converter {
	c := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), strikethrough.NewStrikethroughPlugin(), commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip), commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip))))
	for _, name := range []string{"svg", "template"} {
		c.Register.TagType(name, converter.TagTypeRemove, converter.PriorityStandard)
	}
	for _, name := range []string{"tr", "td", "th", "caption", "option"} {
		c.Register.TagType(name, converter.TagTypeBlock, converter.PriorityStandard)
	}
	// The base plugin always escapes < and >. Escaping & before it lets all three be put back.
	c.Register.TextTransformer(func(_ converter.Context, text string) string { return strings.ReplaceAll(text, "&", "&amp;") }, converter.PriorityEarly)
	c.Register.TextTransformer(func(_ converter.Context, text string) string { return html.UnescapeString(text) }, converter.PriorityLate)
	c.Register.Renderer(renderPlainly, converter.PriorityEarly)
	return c
}

func renderPlainly(ctx converter.Context, w converter.Writer, n *html.Node) converter.RenderStatus {
	text := ""
	switch name := dom.NodeName(n); {
	case name == "b" || name == "strong" || name == "i" || name == "em", name == "a" && strings.HasPrefix(dom.GetAttributeOr(n, "href", ""), "#"):
		text = rendered(ctx, n)
	case name == "sup":
		text = raised(rendered(ctx, n), true)
	case name == "img":
		text = picture(dom.GetAttributeOr(n, "alt", ""))
	case name == "table" && dom.FindFirstNode(n, named("table", "h1", "h2", "pre")) == nil: // or else it only lays the page out
		text = "\n\n" + webTable(ctx, n) + "\n\n"
	default:
		return converter.RenderTryNext
	}
	_, _ = w.WriteString(text) // a buffer takes every write
	return converter.RenderSuccess
}

func rendered(ctx converter.Context, n *html.Node) string {
	var text bytes.Buffer
	ctx.RenderChildNodes(ctx, &text, n)
	return text.String()
}

// webTable stands in for the library's plugin, which gives up on a cell with a list or two paragraphs.
func webTable(ctx converter.Context, n *html.Node) string {
	var text blocks
	if caption := dom.FindFirstNode(n, named("caption")); caption != nil {
		text.add(rendered(ctx, caption))
	}
	var rows [][]string
	lastRow := map[int]int{} // by column, of a cell that spans rows
	for r, tr := range dom.FindAllNodes(n, named("tr")) {
		var row []string
		fill := func() {
			for r > 0 && len(row) < min(len(rows[r-1]), maxSpan) && lastRow[len(row)] >= r {
				row = append(row, repeated(rows[r-1][len(row)]))
			}
		}
		for _, cell := range dom.FindAllNodes(tr, named("td", "th")) {
			fill()
			content := rendered(ctx, cell)
			for range min(max(number(dom.GetAttributeOr(cell, "colspan", ""), 1), 1), maxSpan) {
				lastRow[len(row)] = r + number(dom.GetAttributeOr(cell, "rowspan", ""), 1) - 1
				row, content = append(row, content), ""
			}
		}
		fill()
		rows = append(rows, row)
	}
	text.add(table(rows))
	return text.String()
}
