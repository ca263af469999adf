package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^```.*?^```")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
	localLink   = regexp.MustCompile(`\]\(([^):# ]*)(?:#([^) ]*))?\)`)
	manualPage  = regexp.MustCompile(`(docs/[a-z-]+\.md)(?:#([\w-]+))?`)
)

// TestManualAnchors follows each link of the Markdown pages to its file and heading, and each
// mention of a page in the Go sources and the examples.
func TestManualAnchors(t *testing.T) {
	t.Parallel()
	top, _ := filepath.Glob(repository + "/*.md")
	for _, root := range append(top, repository+"/docs", repository+"/examples", repository+"/pkg", repository+"/cmd") {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			switch kind := filepath.Ext(path); {
			case kind == ".md":
				checkLinks(t, path, filepath.Dir(path), localLink, inlineCode.ReplaceAllString(proseOf(t, path), ""))
			case kind == ".yaml", kind == ".go" && !strings.HasSuffix(path, "_test.go"):
				checkLinks(t, path, repository, manualPage, proseOf(t, path))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// checkLinks checks each match of link, whose two groups are a path from dir and an anchor.
func checkLinks(t *testing.T, path, dir string, link *regexp.Regexp, text string) {
	for _, match := range link.FindAllStringSubmatch(text, -1) {
		target, anchor := path, match[2]
		if match[1] != "" {
			target = filepath.Join(dir, match[1])
		}
		_, err := os.Stat(target)
		if err != nil || anchor != "" && !hasAnchor(proseOf(t, target), anchor) {
			t.Errorf("%s: %s leads nowhere", path, match[0])
		}
	}
}

// hasAnchor names headings as GitHub does.
func hasAnchor(page, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return true
		}
	}
	return false
}

// proseOf gives a file's text without its fenced blocks.
func proseOf(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return fencedCode.ReplaceAllString(string(text), "")
}
