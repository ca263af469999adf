//go:build unix

package main

import (
	"errors"
	"fmt"
	"time"
)

const labelling = agents + "variables: {text: }\nworkflow: [{step: label, agent: a, input: 'Label this: {{var:text}}'}]\n"

// batch runs rows against a loopback model, each workload once.
func batch(b *bench) error {
	if err := b.write("flow.yaml", labelling); err != nil {
		return err
	}
	header("Workload", "braidrun", "Floor", "Time / floor", "Calls answered, refused", "`resume` once finished")
	for _, w := range []struct {
		name       string
		rows, jobs int
		slow       bool
		rate       float64
		flags      []string
	}{
		{name: "10,000 rows, 200 ms a call, `-j 500`", rows: 10000, jobs: 500},
		{name: "the same with `--max-cost`", rows: 10000, jobs: 500, flags: []string{"--max-cost", "10"}},
		{name: "the same with `--cache`, empty at first", rows: 10000, jobs: 500, flags: []string{"--cache"}},
		{name: "the same with `-o out.xlsx`", rows: 10000, jobs: 500, flags: []string{"-o", "out.xlsx"}},
		{name: "100,000 rows, the third takes 10 s", rows: 100000, jobs: 500, slow: true},
		{name: "600 rows, 50 calls a second allowed", rows: 600, jobs: 64, rate: 50},
	} {
		const latency = 200 * time.Millisecond
		rows := lines(w.rows, func(i int) string {
			if w.slow && i == 2 {
				return "the slow row\n"
			}
			return fmt.Sprintf("review number %d\n", i)
		})
		m := startModel(latency, w.rate)
		b.env = m.env()
		err := b.write("rows.csv", "text\n"+rows)
		got, failure := b.once(append([]string{b.braidrun, "run", "flow.yaml", "--each", "rows.csv", "-j", fmt.Sprint(w.jobs)}, w.flags...)...)
		m.Close()
		if err != nil || failure != nil {
			return errors.Join(err, failure)
		}
		floor := sample{time: latency * time.Duration(w.rows/w.jobs)}
		if w.rate > 0 {
			floor.time = time.Duration(float64(w.rows)/w.rate) * time.Second
		}
		// With the model gone, this fails if any row is run again.
		again, err := b.once(b.braidrun, "resume")
		if err != nil {
			return err
		}
		row(w.name, got.String(), fmt.Sprintf("%.0f s", floor.time.Seconds()), ratio(got, floor), fmt.Sprint(m.answered, ", ", m.refused), again.String())
	}
	return nil
}
