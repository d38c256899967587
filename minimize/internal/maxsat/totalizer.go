package maxsat

import "github.com/irifrance/gini/z"

// A totalizer counts true literals in unary. It is a binary tree that adds its
// clauses only as higher counts are asked for, whereas gini's sorting networks
// pay for every count at once.
type totalizer struct {
	inputs      int
	left, right *totalizer
	outputs     []z.Lit // outputs[k] is implied by more than k true inputs
}

func newTotalizer(inputs []z.Lit) *totalizer {
	if len(inputs) == 1 {
		return &totalizer{inputs: 1, outputs: inputs}
	}
	half := len(inputs) / 2
	return &totalizer{inputs: len(inputs), left: newTotalizer(inputs[:half]), right: newTotalizer(inputs[half:])}
}

// moreThan returns a literal that is true whenever more than k inputs are. k
// must be less than t.inputs.
func (t *totalizer) moreThan(o *oracle, k int) z.Lit {
	for len(t.outputs) <= k {
		count, output := len(t.outputs)+1, o.newLiteral()
		for left := max(0, count-t.right.inputs); left <= min(count, t.left.inputs); left++ {
			clause := []z.Lit{output}
			if left > 0 {
				clause = append(clause, t.left.moreThan(o, left-1).Not())
			}
			if right := count - left; right > 0 {
				clause = append(clause, t.right.moreThan(o, right-1).Not())
			}
			o.add(clause...)
		}
		t.outputs = append(t.outputs, output)
	}
	return t.outputs[k]
}
