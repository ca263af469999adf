package steps

import (
	"errors"
	"fmt"
	"path/filepath"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/internal/document"
)

// noteUnreadUpload says why a step cannot read a file, if a server's caller sent it. They are shown
// the words, so cause must name no path.
func (st *Steps) noteUnreadUpload(s *executor.Scope, path string, cause error) {
	if cause == nil || st.Tools.Uploads == "" || filepath.Dir(filepath.Dir(path)) != st.Tools.Uploads {
		return
	}
	if errors.Is(cause, document.ErrNoText) {
		cause = errors.New("it has no text; if it is a scan, send a copy whose text can be selected")
	}
	s.Emit(event.Event{Type: event.Warning, Code: event.UploadUnread, Text: fmt.Sprintf("the file %s cannot be read: %v", filepath.Base(path), cause)})
}
