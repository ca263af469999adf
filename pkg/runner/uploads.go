package runner

import (
	"errors"
	"maps"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"

	"braidrun/pkg/steps"
	"braidrun/pkg/store"
)

// Upload is a file that a server's caller sends. Its variable must be among Settings.Uploaded.
type Upload struct {
	Name string // as the caller gives it
	Data []byte
}

// prepareWithUploads opens the record first: the files lie in its folder, and the checks read them.
func (r *Runner) prepareWithUploads(req Request, from origin) (*Run, error) {
	record, err := store.Create(r.StateDir, req.RunID)
	if err != nil {
		return nil, err
	}
	uploads, variables := req.Uploads, map[string]string{}
	maps.Copy(variables, req.Variables)
	req.Variables, req.Uploads = variables, nil
	for name, upload := range uploads {
		variables[name] = filepath.Join(record.Dir, steps.UploadsFolder, url.QueryEscape(name), plainName(upload.Name))
		if err := record.Keep(variables[name], upload.Data); err != nil {
			return nil, errors.Join(err, record.Discard())
		}
	}
	run, err := r.assemble(req, from, nil)
	if err == nil {
		run.ID, run.dir, run.record = record.ID, record.Dir, record
		err = run.recordSettings()
	}
	if err != nil {
		return nil, errors.Join(err, record.Discard())
	}
	return run, nil
}

// plainName makes a name that is no path, option or hidden file. It keeps the end, which tells the type.
func plainName(name string) string {
	letters := []rune(name[strings.LastIndexAny(name, `/\`)+1:])
	name = strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || c == '.' || c == '-' {
			return c
		}
		return '_'
	}, string(letters[max(0, len(letters)-60):]))
	name = strings.Trim(name, ".-")
	if !filepath.IsLocal(name) { // empty, or the name of a device on Windows
		return "file" + name
	}
	return name
}
