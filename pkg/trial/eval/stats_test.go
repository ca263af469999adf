package eval

import (
	"math"
	"slices"
	"testing"
)

func near(got, want float64) bool {
	return math.Abs(got-want) <= 1e-8*want+1e-100 || want == 0 && got < 1e-15
}

// The values are those of SciPy 1.17.1: binomtest(passed, n).proportion_ci(method="wilson").
func TestWilson(t *testing.T) {
	for _, c := range []struct {
		passed, n int
		low, high float64
	}{
		{0, 1, 0.0, 0.7934506856227626},
		{0, 10, 0.0, 0.27753279986288926},
		{10, 10, 0.7224672001371109, 1.0},
		{7, 10, 0.39677814746114526, 0.892208732593699},
		{81, 100, 0.7222115462093562, 0.8748524849023126},
		{1, 3, 0.06149194472039626, 0.7923403991979523},
		{1873, 2000, 0.9249532738540494, 0.946373143869417},
		{3, 100000, 1.0202758544517341e-05, 8.82080492517673e-05},
	} {
		if low, high := wilson(float64(c.passed)/float64(c.n), c.n); !near(low, c.low) || !near(high, c.high) {
			t.Errorf("%+v: got %v to %v", c, low, high)
		}
	}
}

// The values are those of SciPy 1.17.1: binomtest(a, a+b).pvalue.
func TestSignTest(t *testing.T) {
	for _, c := range []struct {
		a, b int
		p    float64
	}{
		{0, 0, 1}, // SciPy refuses no trials
		{1, 0, 1.0},
		{5, 0, 0.0625},
		{6, 0, 0.03125},
		{5, 5, 1.0},
		{9, 2, 0.0654296875},
		{3, 12, 0.03515625},
		{60, 40, 0.05688793364098089},
		{1050, 950, 0.026824146240280546},
		{50500, 49500, 0.0015823598788515154},
		{400, 20, 5.88668030041661e-93},
	} {
		if p := signTest(c.a, c.b); !near(p, c.p) {
			t.Errorf("%+v: got %v", c, p)
		}
	}
}

func TestHolm(t *testing.T) {
	if got := holm([]float64{0.04, 0.01, 0.03, 0.9}); !slices.EqualFunc(got, []float64{0.09, 0.04, 0.09, 0.9}, near) {
		t.Error(got)
	}
}

// The values are those of numpy.percentile.
func TestQuantile(t *testing.T) {
	times := []int64{12, 15, 20, 22, 31, 40, 250}
	if got := []int64{quantile(times, 0.5), quantile(times, 0.95), quantile([]int64{10, 20}, 0.5), quantile([]int64{7}, 0.95)}; !slices.Equal(got, []int64{22, 187, 15, 7}) {
		t.Error(got)
	}
}

func TestSameValue(t *testing.T) {
	for _, c := range []struct {
		got, want string
		same      bool
	}{
		{" Billing\n", "billing", true},
		{"true", "TRUE", true},
		{"sales", "ｓａｌｅｓ", true},
		{"1.50", "1.5", true},
		{"a\r\nb", "a\nb", true},
		{"Zoe\u0308", "Zoë", true},
		{`{"a": 1.0, "b": ["X"]}`, `{"b":["x"],"a":1}`, true},
		{"", `""`, true},
		{"7", "007", false},
		{"1e3", "1000", true},
		{"9007199254740993", "9007199254740992", false},
		{"not billing", "billing", false},
		{"billing.", "billing", false},
		{"[1,2]", "[2,1]", false},
		{`{"a":1,"b":2}`, `{"a":1}`, false},
		{"x", `""`, false},
	} {
		if same := canonical(c.got) == canonical(c.want); same != c.same {
			t.Errorf("%q and %q: same is %v", c.got, c.want, same)
		}
	}
}
