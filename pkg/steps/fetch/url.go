package fetch

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"braidrun/pkg/workflow/template"
)

// Resolve returns the value of a reference.
type Resolve func(*template.Ref) (string, error)

// URL expands an address. A value that starts it goes in unchanged; any other is encoded for its
// place, so it cannot change the host, climb the path or add a parameter.
func URL(t template.Template, resolve Resolve) (string, error) {
	if t.Parts == nil {
		return strings.TrimSpace(t.Source), nil
	}
	address, frame := "", "" // frame has a letter in place of each encoded value
	for i, part := range t.Parts {
		if part.Ref == nil {
			address, frame = address+part.Text, frame+part.Text
			continue
		}
		value, err := resolve(part.Ref)
		if err != nil {
			return "", err
		}
		if strings.TrimSpace(frame) == "" {
			address = strings.TrimSpace(value)
			frame = address
			if address == "" {
				return "", fmt.Errorf("%s starts the url, but is empty", part.Text)
			}
			continue
		}
		if value, err = encodeAt(address, value, shape(t.Parts[i+1:])); err != nil {
			return "", fmt.Errorf("%s %w", part.Text, err)
		}
		address, frame = address+value, frame+"x"
		if climbs(address+literal(t.Parts[i+1:])) > climbs(frame+literal(t.Parts[i+1:])) {
			return "", fmt.Errorf(`%s would put ".." in the url's path`, part.Text)
		}
	}
	return strings.TrimSpace(address), nil
}

// shape returns the text of some parts, with a digit for each reference.
func shape(parts []template.Part) string {
	var b strings.Builder
	for _, part := range parts {
		if part.Ref != nil {
			part.Text = "0"
		}
		b.WriteString(part.Text)
	}
	return b.String()
}

// literal returns the text before the first reference.
func literal(parts []template.Part) (text string) {
	for _, part := range parts {
		if part.Ref != nil {
			break
		}
		text += part.Text
	}
	return text
}

// climbs counts the ".." segments of an address's path. Some servers take a backslash for a slash.
func climbs(address string) (count int) {
	path := strings.TrimSpace(address[:strings.IndexAny(address+"?", "?#")])
	for segment := range strings.SplitSeq(strings.ReplaceAll(path, "%5C", "/"), "/") {
		if segment == ".." {
			count++
		}
	}
	return count
}

// encodeAt encodes a value that stands between two pieces of an address.
func encodeAt(before, value, after string) (string, error) {
	_, host, _ := strings.Cut(before, "://")
	restOfHost := strings.TrimSpace(after[:strings.IndexAny(after+"/", "/?#")])
	switch {
	case strings.ContainsAny(before, "?#"):
		return url.QueryEscape(value), nil
	case strings.Contains(host, "/"), host != "" && restOfHost == "" && strings.HasPrefix(value, "/"):
		segments := strings.Split(value, "/")
		for i, segment := range segments {
			segments[i] = url.PathEscape(segment)
		}
		return strings.Join(segments, "/"), nil
	case strings.Contains(restOfHost, "@"):
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), nil
	}
	host = host[strings.LastIndex(host, "@")+1:]
	if value != "" && restOfHost == "" && strings.ContainsAny(host, ".:") && strings.Trim(host[len(host)-1:], ".:-") != "" {
		return "", errors.New(`follows the url's host, so its value must start with "/"`)
	}
	allowed := "abcdefghijklmnopqrstuvwxyz0123456789-_."
	if host == "" && restOfHost == "" {
		allowed += ":[]"
	}
	if strings.Trim(strings.ToLower(value), allowed) != "" {
		return "", errors.New("stands in the url's host, but its value is no part of a host's name")
	}
	return value, nil
}

// AddParam adds a parameter to an address's query.
func AddParam(address, name, value string) string {
	address, _, _ = strings.Cut(address, "#") // a fragment is never sent
	if !strings.Contains(address, "?") {
		address += "?"
	} else if !strings.HasSuffix(address, "?") && !strings.HasSuffix(address, "&") {
		address += "&"
	}
	return address + url.QueryEscape(name) + "=" + url.QueryEscape(value)
}
