// Package store keeps the records of runs: a folder each, around an append-only journal of events.
//
// Start with Create to write a record, and with Find or List to read one. docs/record-format.md
// describes the files; a later release must still open every record that an earlier one wrote.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	runsFolder   = "runs"
	journalFile  = "journal.jsonl"
	valuesFolder = "values"
	cancelFile   = "cancel"

	privateFolder = 0o700
	privateFile   = 0o600
	maxID         = 100 // bytes
)

// The errors that callers tell apart, with errors.Is.
var (
	ErrNotFound = errors.New("no run")
	ErrExists   = errors.New("exists already")
	ErrLive     = errors.New("is still running")
)

// Record locates a run's record. The folder's name is the id, so a copy is a run of its own.
type Record struct {
	ID  string
	Dir string // absolute
}

func (r Record) journal() string { return filepath.Join(r.Dir, journalFile) }

// NewID returns an id that sorts after those made in earlier milliseconds.
func NewID() string {
	const digits = "0123456789abcdefghjkmnpqrstvwxyz" // without the letters that are misread
	var id [12]byte
	n := uint64(time.Now().UnixMilli())<<15 | rand.Uint64N(1<<15)
	for i := len(id) - 1; i >= 0; i, n = i-1, n>>5 {
		id[i] = digits[n&31]
	}
	return string(id[:])
}

// CheckID refuses an id that is not a plain folder name on every system, or that a shell would change.
func CheckID(id string) error {
	odd := func(r rune) bool { return r > 0x7f || !inID(byte(r)) }
	if id == "" || len(id) > maxID || id[0] == '.' || id[0] == '-' || id[len(id)-1] == '.' ||
		strings.ContainsFunc(id, odd) || !filepath.IsLocal(id) {
		return fmt.Errorf("%q cannot be a run id: use up to %d letters, digits, '-', '_' and '.', "+
			"with a letter or digit at each end", id, maxID)
	}
	return nil
}

func inID(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.'
}

func runsIn(stateDir string) (string, error) {
	return filepath.Abs(filepath.Join(stateDir, runsFolder))
}

// MakeFolder makes a folder that only its owner can read and that git ignores. One that is there
// already is the user's, and is left as it is.
func MakeFolder(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	err := os.Mkdir(dir, privateFolder)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), privateFile)
}

// claim makes the folder of a new run. The lock of its journal is what reserves the id.
func claim(runs, id string) (Record, error) {
	for prepared := false; ; {
		r := Record{ID: id}
		if id == "" {
			r.ID = NewID()
		}
		r.Dir = filepath.Join(runs, r.ID)
		err := os.Mkdir(r.Dir, privateFolder)
		switch {
		case errors.Is(err, fs.ErrExist) && id == "":
		case errors.Is(err, fs.ErrExist) && r.blank():
			return r, nil
		case errors.Is(err, fs.ErrExist):
			return r, r.taken()
		case errors.Is(err, fs.ErrNotExist) && !prepared:
			prepared = true
			for _, dir := range []string{filepath.Dir(runs), runs} {
				if err := MakeFolder(dir); err != nil {
					return r, cannotCreate(err)
				}
			}
		case err != nil:
			return r, cannotCreate(err)
		default:
			return r, nil
		}
	}
}

// blank reports whether a folder holds nothing of a run, as when its process died while making it.
func (r Record) blank() bool {
	entries, err := os.ReadDir(r.Dir)
	if err != nil || len(entries) != 1 {
		return err == nil && len(entries) == 0
	}
	file, err := os.Open(r.journal())
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = r.scan(file, nil, func(entry, int) error { return ErrExists })
	return err == nil
}

func (r Record) taken() error {
	return fmt.Errorf("run %s %w: choose another id, or continue it with `braidrun resume %s`", r.ID, ErrExists, r.ID)
}

func cannotCreate(err error) error {
	return fmt.Errorf("cannot create the run's record: %w; choose another place with --state-dir, or pass --no-record", err)
}

// Get returns the record with exactly this id. The id may come from anyone.
func Get(stateDir, id string) (Record, error) {
	runs, err := runsIn(stateDir)
	if err != nil {
		return Record{}, err
	}
	r := Record{ID: id, Dir: filepath.Join(runs, id)}
	if err = CheckID(id); err != nil {
		err = fs.ErrNotExist
	} else {
		_, err = os.Stat(r.journal())
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w %q in %s", ErrNotFound, id, stateDir)
	}
	return r, err
}

// Find returns the record that ref names: an id, the start of only one id, or "" for the latest.
func Find(stateDir, ref string) (Record, error) {
	if ref == "" {
		return latest(stateDir)
	}
	r, missing := Get(stateDir, ref)
	if !errors.Is(missing, ErrNotFound) {
		return r, missing
	}
	found, err := records(stateDir, ref)
	switch {
	case err != nil:
		return r, err
	case len(found) == 0:
		return r, fmt.Errorf("%w: `braidrun runs` lists them", missing)
	case len(found) > 1:
		return r, fmt.Errorf("%q is the start of %d run ids, such as %s and %s: give more of it",
			ref, len(found), found[0].ID, found[1].ID)
	}
	return Get(stateDir, found[0].ID)
}

func latest(stateDir string) (Record, error) {
	all, err := List(stateDir)
	if err != nil {
		return Record{}, err
	}
	if len(all) == 0 {
		return Record{}, fmt.Errorf("%w is recorded in %s: start one with `braidrun run FILE`, or give --state-dir", ErrNotFound, stateDir)
	}
	return all[0].Record, nil
}

// records returns what may be a record and has an id that starts with prefix.
func records(stateDir, prefix string) ([]Record, error) {
	runs, err := runsIn(stateDir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(runs)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var found []Record
	for _, entry := range entries {
		if id := entry.Name(); strings.HasPrefix(id, prefix) && mayBeRecord(entry) {
			found = append(found, Record{ID: id, Dir: filepath.Join(runs, id)})
		}
	}
	return found, nil
}

func mayBeRecord(entry fs.DirEntry) bool {
	return !entry.Type().IsRegular() && CheckID(entry.Name()) == nil
}
