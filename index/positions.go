package index

const pageSize = 1 << 10

// positions maps edge ids to small integers. It is an array cut into pages, so
// that a look-up needs no hashing and the unused parts of a large coverage map
// take almost no memory.
type positions struct {
	pages []*[pageSize]int32 // each value is a position plus one
}

func (p *positions) get(edge uint32) int {
	if n := int(edge / pageSize); n < len(p.pages) && p.pages[n] != nil {
		return int(p.pages[n][edge%pageSize]) - 1
	}
	return -1
}

func (p *positions) set(edge uint32, position int) {
	n := int(edge / pageSize)
	if n >= len(p.pages) {
		p.pages = append(p.pages, make([]*[pageSize]int32, n+1-len(p.pages))...)
	}
	if p.pages[n] == nil {
		p.pages[n] = new([pageSize]int32)
	}
	p.pages[n][edge%pageSize] = int32(position + 1)
}
