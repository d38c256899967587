package minimize

// A mask is a set of the elements of a matrix.
type mask struct {
	bit   []int32
	words []uint64 // the common elements, as a row holds them
	has   []uint8  // 1 or 0 for every element
}

func (m *matrix) mask(has func(e int) bool) *mask {
	k := &mask{bit: m.bit, words: make([]uint64, m.words), has: make([]uint8, len(m.bit))}
	for e := range k.has {
		if has(e) {
			k.add(int32(e))
		}
	}
	return k
}

func (k *mask) add(e int32) {
	k.has[e] = 1
	if bit := k.bit[e]; bit >= 0 {
		k.words[bit>>6] |= 1 << (bit & 63)
	}
}

func (k *mask) remove(elements ...int32) {
	for _, e := range elements {
		k.has[e] = 0
		if bit := k.bit[e]; bit >= 0 {
			k.words[bit>>6] &^= 1 << (bit & 63)
		}
	}
}
