//go:build unix

package main

import (
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// growth times conversations, inputs and commands at two sizes, against a model that answers at once.
func growth(b *bench) error {
	m := startModel(0, 0)
	defer m.Close()
	b.env = m.env()
	if err := errors.Join(b.write("label.yaml", labelling), b.writeImage("photo.png"), b.writeNotes("notes", 500)); err != nil {
		return err
	}
	header("Workload", "n", "At n", "At 10 n", "Time at 10 n / at n")
	for _, w := range []struct {
		name string
		n    int
		// prepare writes the files, whose names start with name, and returns braidrun's arguments.
		prepare func(name string, n int) ([]string, error)
	}{
		{"turns of a tool loop, each reading 1 KB", 50, b.running(toolLoop)},
		{"steps that share a session", 50, b.running(chain("agents: {a: {preset: lightweight, overrides: {session_id_strategy: per_execution}}}\n", "agent: a, input: "+note(0)))},
		{"rounds of a `group_chat` of two", 25, b.running(groupChat)},
		{"steps that attach an image of 1 MiB", 10, b.running(chain(agents, "agent: a, input: Describe it, attachments: [photo.png]"))},
		{"`--each` on the files of a folder", 500, b.eachFile},
		{"`--each` on a JSON array", 1000, b.eachItem},
		{"cases of `test`", 100, b.testCases},
		{"rows of `eval`, on two models, with no cache", 500, b.evalRows},
		{"rows of `diff`, of which one in ten differs", 2000, b.diffRows},
	} {
		small, err := w.prepare("small", w.n)
		large, another := w.prepare("large", 10*w.n)
		if err != nil || another != nil {
			return errors.Join(err, another)
		}
		got, err := b.compare(b.runs, append([]string{b.braidrun}, small...), append([]string{b.braidrun}, large...))
		if err != nil {
			return err
		}
		row(w.name, strconv.Itoa(w.n), got[0].String(), got[1].String(), ratio(got[1], got[0]))
	}
	return nil
}

func (b *bench) running(workflow func(n int) string) func(string, int) ([]string, error) {
	return func(name string, n int) ([]string, error) {
		return []string{"run", name + ".yaml"}, b.write(name+".yaml", workflow(n))
	}
}

func toolLoop(turns int) string {
	return fmt.Sprintf("agents: {a: {preset: lightweight, overrides: {tool_set: [file_system], max_iterations: %d}}}\n"+
		"workflow: [{step: work, agent: a, input: Please take %d turns}]\n", turns+2, turns)
}

func groupChat(rounds int) string {
	return agents + fmt.Sprintf("workflow: [{step: talk, group_chat: {participants: [a, b], initial_message: Go, max_rounds: %d}}]\n", rounds)
}

func (b *bench) eachFile(name string, n int) ([]string, error) {
	flow := agents + "variables: {path: }\nvariable_types: {path: file}\nworkflow: [{step: label, agent: a, input: '{{var:path_content}}'}]\n"
	return []string{"run", "file.yaml", "--each", name}, errors.Join(b.write("file.yaml", flow), b.writeNotes(name, n))
}

func (b *bench) eachItem(name string, n int) ([]string, error) {
	items := lines(n, func(i int) string { return fmt.Sprintf(`,{"text":%q,"tags":[%d,2,3]}`, note(i), i) })
	return []string{"run", "label.yaml", "--each", name + ".json"}, b.write(name+".json", "["+items[1:]+"]")
}

func (b *bench) testCases(name string, n int) ([]string, error) {
	cases := lines(n, func(i int) string {
		return fmt.Sprintf("  - {name: case %d, vars: {text: t%[1]d}, replies: {label: r%[1]d}, expect: {input: {label: t%[1]d}}}\n", i)
	})
	return []string{"test", name + ".test.yaml"}, errors.Join(b.write(name+".yaml", labelling), b.write(name+".test.yaml", "cases:\n"+cases))
}

func (b *bench) evalRows(name string, n int) ([]string, error) {
	rows := lines(n, func(i int) string { return note(i) + ",positive\n" })
	return []string{"eval", "label.yaml", "--each", name + ".csv", "--expect", "output=gold", "--cache=false",
		"--model", "openai/gpt-4o-mini", "--model", "openai/gpt-4o"}, b.write(name+".csv", "text,gold\n"+rows)
}

func (b *bench) diffRows(name string, n int) ([]string, error) {
	err := b.write(name+".csv", "n\n"+lines(n, func(i int) string { return fmt.Sprintln(i) }))
	ids := []string{name + "-before", name + "-after"}
	for i, result := range []string{"<variable.n>", "<variable.n> % 10 ? <variable.n> : -1"} {
		written := b.write("echo.yaml", "variables: {n: }\nworkflow: [{step: echo, function: 'return "+result+"'}]\n")
		_, ran := b.once(b.braidrun, "run", "echo.yaml", "--each", name+".csv", "--run-id", ids[i])
		err = errors.Join(err, written, ran)
	}
	return append([]string{"diff"}, ids...), err
}

// note returns about 1 KB of text.
func note(i int) string {
	return fmt.Sprint("Note ", i, ".", strings.Repeat(" The order came late and the box was open.", 24))
}

func (b *bench) writeNotes(folder string, n int) error {
	err := os.Mkdir(filepath.Join(b.dir, folder), 0o755)
	for i := 0; i < n && err == nil; i++ {
		err = b.write(fmt.Sprintf("%s/%d.txt", folder, i), note(i))
	}
	return err
}

// writeImage writes noise, which does not compress.
func (b *bench) writeImage(name string) error {
	noise := image.NewGray(image.Rect(0, 0, 1024, 1024))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix) // it never fails
	var file strings.Builder
	return errors.Join(png.Encode(&file, noise), b.write(name, file.String()))
}
