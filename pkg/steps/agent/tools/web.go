package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"braidrun/pkg/internal/document"
	"braidrun/pkg/steps/fetch"
)

const (
	userAgent   = "braidrun"
	maxDownload = 1 << 30
)

func (w *workspace) webTools() []Tool {
	return []Tool{
		New("fetch_page", "Fetch a public web page as text with its links, or the text of a PDF, DOCX, PPTX or XLSX file.", w.fetchPage),
		New("http_request", "Send an HTTP request to a public address, and get the status and the body as it is.", w.httpRequest),
		New("download_file", "Save what a public address serves to a file.", w.download),
	}
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

type requestArgs struct {
	URL     string   `json:"url"`
	Method  string   `json:"method,omitempty" jsonschema:"GET unless given"`
	Headers []string `json:"headers,omitempty" jsonschema:"Each as Name: value"`
	Body    string   `json:"body,omitempty"`
}

func (w *workspace) send(ctx context.Context, args requestArgs) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(args.Method), args.URL, strings.NewReader(args.Body))
	if err != nil {
		return nil, err
	}
	if scheme := request.URL.Scheme; scheme != "http" && scheme != "https" {
		return nil, errors.New("the address must start with http:// or https://")
	}
	request.Header.Set("User-Agent", userAgent)
	for _, header := range args.Headers {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return w.host.webClient().Do(request)
}

// bodyText reads and closes a response's body.
func bodyText(response *http.Response) (string, error) {
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxResult+1))
	if err != nil {
		return "", err
	}
	return asText(response, data)
}

func asText(response *http.Response, data []byte) (string, error) {
	if len(data) > maxResult {
		return "", errors.New("the body is over 16 MiB; save it with download_file")
	}
	if text, err := fetch.Decode(response.Header.Get("Content-Type"), string(data)); err == nil { // else the loss is noted below
		data = []byte(text)
	}
	switch {
	case bytes.IndexByte(data, 0) >= 0:
		return "", fmt.Errorf("the body (%s) is not text; save it with download_file", response.Header.Get("Content-Type"))
	case !utf8.Valid(data):
		return "[the body is not UTF-8, and some characters are lost]\n" + strings.ToValidUTF8(string(data), "\uFFFD"), nil
	}
	return string(data), nil
}

func (w *workspace) httpRequest(ctx context.Context, args requestArgs) (string, error) {
	response, err := w.send(ctx, args)
	if err != nil {
		return "", err
	}
	var head strings.Builder
	for _, name := range []string{"Content-Type", "Location", "Link", "Retry-After"} {
		if value := response.Header.Get(name); value != "" {
			fmt.Fprintf(&head, "%s: %s\n", name, value)
		}
	}
	body, err := bodyText(response)
	return done(err, "%s\n%s\n%s", response.Status, head.String(), body)
}

// get fetches an address, and takes any status but 2xx for an error.
func (w *workspace) get(ctx context.Context, address string) (*http.Response, error) {
	response, err := w.send(ctx, requestArgs{URL: address})
	if err == nil && response.StatusCode/100 != 2 {
		response.Body.Close()
		return nil, fmt.Errorf("%s answered %s", address, response.Status)
	}
	return response, err
}

type pageArgs struct {
	URL string `json:"url"`
}

func (w *workspace) fetchPage(ctx context.Context, args pageArgs) (string, error) {
	response, err := w.get(ctx, args.URL)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	data, err := document.ReadAll(response.Body)
	if err != nil {
		return "", err
	}
	var text string
	contentType := response.Header.Get("Content-Type")
	mediaType, _, _ := mime.ParseMediaType(contentType) // without one, the body is shown as it is
	switch {
	case document.FormatOf("", data) != document.Plain:
		var doc document.Document
		doc, err = w.host.Documents.Parse(ctx, "", data)
		text = doc.Text()
	case mediaType == "text/html" || mediaType == "application/xhtml+xml":
		text, err = document.WebPage(ctx, data, contentType, response.Request.URL.String())
	default:
		text, err = asText(response, data)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", args.URL, err)
	}
	return cmp.Or(text, "[the page has no text]"), nil
}

type downloadArgs struct {
	URL  string `json:"url"`
	Path string `json:"path" jsonschema:"The file to create or replace"`
}

func (w *workspace) download(ctx context.Context, args downloadArgs) (string, error) {
	err := w.change(ctx, args.Path, func(s *spot) error {
		response, err := w.get(ctx, args.URL)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return s.replace(http.MaxBytesReader(nil, response.Body, maxDownload), 0o666)
	})
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = errors.New("the download is over the limit of 1 GiB")
	}
	return done(err, "saved %s", args.Path)
}
