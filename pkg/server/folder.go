package server

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/store"
)

// folder is the server's part of the state folder.
type folder string

// What it holds.
const (
	// openRuns has a mark for each run that a server has accepted and not seen to its end, so that
	// recovery reads no other record. A mark holds a byte for each time that its run was resumed.
	openRuns  = "open"
	locks     = "locks"
	schedules = "schedules"
	chats     = "chats"
	// awaited names, for each run whose reply a chat has yet to copy, that chat.
	awaited  = "awaited"
	visitors = "visitors" // the chats of each browser
	signIns  = "sign-ins" // an empty file for each session that has not been ended
	counts   = "counts"   // what visitors have used today
)

func openFolder(stateDir string) (folder, error) {
	dir := filepath.Join(stateDir, "serve")
	err := errors.Join(store.MakeFolder(stateDir), store.MakeFolder(dir))
	for _, part := range []string{openRuns, locks, schedules, chats, awaited, visitors, signIns, counts} {
		if err == nil {
			err = os.MkdirAll(filepath.Join(dir, part), 0o700)
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the state folder: %w; choose another with --state-dir", err)
	}
	return folder(dir), nil
}

func (f folder) path(part, name string) string { return filepath.Join(string(f), part, name) }

// secret returns a random text that every server on the folder has, and keeps across restarts.
func (f folder) secret() (text string, err error) {
	err = f.locked("", "secret", func() error {
		if err := f.read("", "secret", &text); err != nil || text != "" {
			return err
		}
		text = rand.Text()
		return f.write("", "secret", text)
	})
	return text, err
}

// digest makes any texts into one short name that is safe for a file.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// locked does work while no goroutine or process does any for the same part and key. Keys share a
// few files, so work may take a further lock only of another part.
func (f folder) locked(part, key string, work func() error) error {
	lock := flock.New(f.path(locks, part+"-"+digest(key)[:1]))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("cannot lock the state folder: %w", err)
	}
	defer func() { _ = lock.Unlock() }() // the file is closed either way, which unlocks it
	return work()
}

// mark notes a run as open, and adds text to its mark.
func (f folder) mark(id, text string) error {
	file, err := os.OpenFile(f.path(openRuns, id), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if text != "" {
		_, err = file.WriteString(text)
	}
	return errors.Join(err, file.Close())
}

// syncMarks puts the marks on disk, on systems that can sync a folder. The others need not.
func (f folder) syncMarks() {
	if dir, err := os.Open(f.path(openRuns, "")); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
}

func (f folder) unmark(id string) {
	_ = os.Remove(f.path(openRuns, id)) // recovery removes a mark that has outlived its run
}

// read fills in value from a file of JSON, if there is one.
func (f folder) read(part, key string, value any) error {
	path := f.path(part, digest(key)+".json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w; delete it", path, err)
	}
	return nil
}

func (f folder) write(part, key string, value any) error {
	text, err := jsontext.Marshal(value)
	if err != nil {
		return err
	}
	return textfile.Write(f.path(part, digest(key)+".json"), text+"\n")
}
