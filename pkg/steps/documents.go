package steps

import "braidrun/pkg/internal/document"

// ServeDocumentsIfAsked turns the process into a reader of PDFs, never to return, if it was started as one.
// Any program whose steps read documents must start with it.
func ServeDocumentsIfAsked() { document.ServeIfAsked() }
