package proc

import (
	"os"
	"os/exec"
	"runtime"
)

// Self returns a command that starts this program again, out of reach of the terminal's Ctrl-C.
// No supervisor looks after it, so it must end by itself when its streams do.
func Self(args ...string) (*exec.Cmd, error) {
	path := "/proc/self/exe" // which is still this program after an upgrade has replaced its file
	if _, err := os.Stat(path); err != nil || runtime.GOOS != "linux" {
		path, err = os.Executable()
		if err != nil {
			return nil, err
		}
	}
	return &exec.Cmd{Path: path, Args: append([]string{os.Args[0]}, args...), SysProcAttr: ownGroup()}, nil
}
