//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
)

// langGraphChain asks the model once in each node, and saves a checkpoint after each.
const langGraphChain = `import sys, uuid
from typing import TypedDict
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import StateGraph

class State(TypedDict):
    text: str

calls, model = int(sys.argv[1]), ChatOpenAI(model="gpt-4o-mini")
def ask(state):
    return {"text": model.invoke("Go on from " + state["text"]).content}

graph = StateGraph(State).add_sequence([(f"s{i}", ask) for i in range(calls)]).set_entry_point("s0")
with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    settings = {"configurable": {"thread_id": str(uuid.uuid4())}, "recursion_limit": calls + 1}
    graph.compile(checkpointer=saver).invoke({"text": "here"}, settings)
`

// models times a chain of calls to a model that answers at once. LangGraph does the same if
// LANGGRAPH_PYTHON names a Python that has langgraph, langgraph-checkpoint-sqlite and langchain-openai.
func models(b *bench) error {
	m := startModel(0, 0)
	defer m.Close()
	b.env = m.env()
	header("Workload", "braidrun", "LangGraph, with checkpoints", "LangGraph / braidrun")
	for _, calls := range []int{100, 1000} {
		flow := agents + "workflow:\n  - {step: s0, agent: a, input: Go on from here}\n" + lines(calls-1, func(i int) string {
			return fmt.Sprintf("  - {step: s%d, depends_on: [s%d], agent: a, input: 'Go on from {{steps.s%[2]d.output}}'}\n", i+1, i)
		})
		if err := errors.Join(b.write("flow.yaml", flow), b.write("chain.py", langGraphChain)); err != nil {
			return err
		}
		commands := [][]string{{b.braidrun, "run", "flow.yaml"}}
		if python := os.Getenv("LANGGRAPH_PYTHON"); python != "" {
			commands = append(commands, []string{python, "chain.py", strconv.Itoa(calls)})
		}
		got, err := b.compare(2*b.runs, commands...)
		if err != nil {
			return err
		}
		row(besidePeer(fmt.Sprintf("%d model calls in a chain", calls), got)...)
	}
	return nil
}
