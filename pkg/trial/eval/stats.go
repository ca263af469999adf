package eval

import (
	"cmp"
	"math"
	"slices"
)

// z95 is the normal quantile that leaves 2.5% on each side.
const z95 = 1.959963984540054

// wilson returns the 95% score interval of a rate that was seen in n independent samples.
func wilson(rate float64, n int) (low, high float64) {
	spread := z95 * z95 / float64(n)
	middle := (rate + spread/2) / (1 + spread)
	half := math.Sqrt(spread*(rate*(1-rate)+spread/4)) / (1 + spread)
	return max(middle-half, 0), min(middle+half, 1)
}

// signTest returns the chance of a split as uneven as this one, either way, if each side is as likely.
// For rows that pass or fail, that is McNemar's exact test.
func signTest(a, b int) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	n, tail := a+b, 0.0
	for k := range min(a, b) + 1 {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	return min(2*tail, 1)
}

// holm adjusts p-values for their number: among many pairs, some would look different by luck.
func holm(p []float64) []float64 {
	order := make([]int, len(p))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(p[i], p[j]) })
	adjusted, least := make([]float64, len(p)), 0.0
	for rank, i := range order {
		least = max(least, min(p[i]*float64(len(p)-rank), 1))
		adjusted[i] = least
	}
	return adjusted
}

// quantile interpolates between the two nearest of some sorted values.
func quantile(sorted []int64, q float64) int64 {
	at, part := math.Modf(q * float64(len(sorted)-1))
	low, high := sorted[int(at)], sorted[min(int(at)+1, len(sorted)-1)]
	return low + int64(math.Round(part*float64(high-low)))
}
