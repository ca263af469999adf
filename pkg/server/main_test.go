package server

import (
	"os"
	"testing"

	"braidrun/pkg/steps/function"
)

// TestMain lets the test binary stand in for braidrun as the engine of function steps.
func TestMain(m *testing.M) {
	function.ServeIfAsked()
	os.Exit(m.Run())
}
