//go:build unix

package proc

import (
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// guardScript sleeps until its input ends, which happens only if braidrun dies without a word. That
// input is the name of the temporary folder, if one is made.
const guardScript = `read -r folder
read -r _
while read -r group; do [ -z "$group" ] || kill -s KILL -- "-$group"; done <&3
[ -z "$folder" ] || rm -rf -- "$1/$folder"`

// guard is a shell that clears up after a braidrun that is killed outright. It learns the live
// groups from a file with a line for each, so keeping it informed wakes no process.
type guard struct {
	null  uintptr // /dev/null, open for as long as the guard is
	table *os.File
	life  int // the write end of the shell's input
	pid   int // 0 on a system with no shell
	// starting covers the shell's start, which the first command does not wait for.
	starting sync.WaitGroup

	mu    sync.Mutex
	slots int
	free  []int
}

const slotWidth = 12

// startGuard starts a guard for the commands of a run, whose temporary folder will be in parent.
func startGuard(parent string) (*guard, error) {
	table, err := namelessFile(parent)
	if err != nil {
		return nil, err
	}
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		_ = table.Close()
		return nil, fmt.Errorf("cannot open %s: %w", os.DevNull, err)
	}
	g := &guard{null: uintptr(null), table: table, life: -1}
	ends, err := pipe()
	if err != nil {
		g.dismiss()
		return nil, fmt.Errorf("cannot make a pipe: %w", err)
	}
	g.life = ends[1]
	g.starting.Go(func() {
		defer closeFD(ends[0])
		// Commands can run without the guard, in an image that holds an interpreter and no shell.
		g.pid, _ = syscall.ForkExec("/bin/sh", []string{"sh", "-c", guardScript, "guard", parent}, &syscall.ProcAttr{
			Dir: "/", Env: []string{"PATH=/usr/bin:/bin"},
			Files: []uintptr{uintptr(ends[0]), g.null, g.null, table.Fd()},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
	})
	return g, nil
}

// unlinkedFile is the namelessFile of any system.
func unlinkedFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, tempPrefix)
	if err != nil {
		return nil, noTemp(err)
	}
	return file, os.Remove(file.Name())
}

// mind tells the guard the name of the temporary folder.
func (g *guard) mind(folder string) {
	_, _ = unix.Write(g.life, []byte(folder+"\n")) // with no shell, there is no one to tell
}

// watch notes a group and returns its slot.
func (g *guard) watch(group int) (slot int) {
	g.mu.Lock()
	if last := len(g.free) - 1; last >= 0 {
		slot, g.free = g.free[last], g.free[:last]
	} else {
		slot = g.slots
		g.slots++
	}
	g.mu.Unlock()
	g.write(slot, group)
	return slot
}

func (g *guard) forget(slot int) {
	g.write(slot, "")
	g.mu.Lock()
	g.free = append(g.free, slot)
	g.mu.Unlock()
}

func (g *guard) write(slot int, group any) {
	// A full disk weakens the guard, which is no reason to fail a command.
	_, _ = g.table.WriteAt(fmt.Appendf(nil, "%*v\n", slotWidth-1, group), int64(slot*slotWidth))
}

func (g *guard) dismiss() {
	g.starting.Wait()
	if g.pid > 0 {
		_ = unix.Kill(g.pid, unix.SIGKILL)
		reap(g.pid)
	}
	closeFD(g.life)
	closeFD(int(g.null))
	_ = g.table.Close()
}
