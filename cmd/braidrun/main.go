// Command braidrun validates, formats, exports and runs Braidrun workflows.
package main

import (
	"os"
	"runtime/debug"

	_ "braidrun/cmd/braidrun/heap" // delays the first garbage collection
	"braidrun/pkg/cli"
	"braidrun/pkg/steps"
	"braidrun/pkg/steps/function"
)

// version is set by the release build.
var version string

func main() {
	function.ServeIfAsked()
	steps.ServeDocumentsIfAsked()
	app := &cli.App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ(), Version: version}
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		app.Version = info.Main.Version
	}
	os.Exit(app.Main(os.Args[1:]))
}
