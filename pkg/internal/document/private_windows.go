package document

import "os"

// makePrivate makes a folder. On Windows, a user's cache and temporary folders are that user's own.
func makePrivate(dir string) bool { return os.MkdirAll(dir, 0o700) == nil }
