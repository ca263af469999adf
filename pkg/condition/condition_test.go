package condition

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// Each line is T (true), F (false), E (cannot be decided) or U (unparsable), and a condition.
const table = `T s == done
F s == Done
T s == 'done'
T s == "done"
T s == '"done"'
F s == "'done'"
F s == 'done
E 's' == done
T s   ==   done
T msg == Disk Error
T e == ''
U e ==
U s==done
U s = done
U true
F n == 8.0
T n >= 8.0
T n < 10
T n > '7'
T n < 1e1
F n < 9d
F n < 0x10
F n < Infinity
F e <= 0
T pad >= 8
F pad == 8
T 2 > 1
T n > -.5
F msg contains error
T msg contains_cs Err
T msg CONTAINS_CI error
T msg contains ''
T s != a > b
E nope == nope
F nope != ''
T nope == ''
E nope < 1
E nope contains op
E nope contains ''
F nope != '' && nope < 1
T a == 1 || nope < 1
E nope < 1 || a == 1
T <variable.n> > <variable.b>
T "<variable.s>" == done
T a < <variable.b>
F s == '<variable.s>'
E a < <variable.nope>
E nope == <variable.e>
T plan == ok
E steps.plan.output == ok
F s == other
F ptr == done
F a < b
U a < {{var:b}}
U {{var:ptr}} == done
U {{steps.plan.output}} == ok
U {{var:nope}} != ''
T q == 'x && y'
U q == x && y
T a == 1 && b == 2
T a == 1 || b == 0 && n == 0
F a == 0 && b == 2 || n == 0
T s > 1 || a == 1
U a == 1&&b == 2
U a != 1&&b == 0
U a == 1 &&
U a == 1 ||
U junk || a == 1
U (a == 1 || b == 2) && n == 8
U (a != 1)
T who == it's
U who == it's && a == 1
T who == "it's" && a == 1
E 'x > y' != z
T long > 123456789012345678901234567889
F long > 123456789012345678901234567890`

func TestTable(t *testing.T) {
	values := map[string]string{"a": "1", "b": "2", "n": "8", "s": "done", "e": "", "msg": "Disk Error", "who": "it's",
		"q": "x && y", "ptr": "s", "pad": " 8", "plan": "ok", "long": "123456789012345678901234567890"}
	for line := range strings.SplitSeq(table, "\n") {
		expr, fault := Parse(line[2:])
		holds, err := expr.Eval(func(side string) (string, error) {
			value, ok := values[strings.TrimSuffix(strings.TrimPrefix(side, "<variable."), ">")]
			if !ok {
				return "", &Absent{errors.New("no such name")}
			}
			return value, nil
		})
		if holds != (line[0] == 'T') || (err != nil) != (line[0] == 'E') || (fault != nil) != (line[0] == 'U') {
			t.Errorf("%s: holds %v, error %v, fault %v", line, holds, err, fault)
		}
	}
}

func TestRewrites(t *testing.T) {
	for text, want := range map[string]string{
		"{{var:route}} == coding":      "route == coding",
		"{{steps.plan.output}} == ok":  "plan == ok",
		"(a == 1 || b == 2) && c == 3": "a == 1 && c == 3 || b == 2 && c == 3",
		"{{var:a}} >= {{var:b}}":       "a >= <variable.b>",
		"a == {{steps.s.output.id}}":   "a == <s.result.id>",
		"s==done":                      "s == done",
	} {
		if _, fault := Parse(text); fault == nil || fault.Rewrite != want {
			t.Errorf("%s: got %+v, want the rewrite %s", text, fault, want)
		}
	}
}

func TestNumbersCompareExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func() string { return strings.Repeat("0", random.IntN(2)) + strconv.Itoa(random.IntN(30)) }
	number := func() string {
		text := []string{"", "-", "+"}[random.IntN(3)] + []string{digits(), digits() + "." + digits(), "." + digits()}[random.IntN(3)]
		if random.IntN(3) == 0 {
			text += "e" + strconv.Itoa(random.IntN(7)-3)
		}
		return text
	}
	for range 20000 {
		a, b := number(), number()
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		if order, ok := Compare(a, b); !ok || min(max(order, -1), 1) != x.Cmp(y) {
			t.Fatalf("Compare(%s, %s) = %d, %v", a, b, order, ok)
		}
	}
}
