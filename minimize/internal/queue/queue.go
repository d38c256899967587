// Package queue is the priority queue behind greedy choices. Its order is
// total, so what comes out never depends on the order that things went in.
package queue

// An Item is an id with its priority.
type Item struct {
	Key float64
	ID  int32
}

func (a Item) before(b Item) bool { return a.Key > b.Key || a.Key == b.Key && a.ID < b.ID }

// A Queue yields its items by descending key, then ascending id. It is a binary
// heap; package container/heap would cost an indirect call per comparison.
type Queue []Item

// New arranges items, in place, as a queue.
func New(items []Item) Queue {
	q := Queue(items)
	for i := len(q)/2 - 1; i >= 0; i-- {
		q.sink(i)
	}
	return q
}

// Pop removes and returns the first item of a queue that is not empty.
func (q *Queue) Pop() Item {
	first, last := (*q)[0], len(*q)-1
	(*q)[0] = (*q)[last]
	*q = (*q)[:last]
	if last > 0 {
		q.sink(0)
	}
	return first
}

// PopFresh is Pop for keys that may have fallen, but never risen, since they
// were stored. It asks current for as few keys as it can, and discards the ids
// for which current reports false. It reports false if none is left.
func (q *Queue) PopFresh(current func(id int32) (key float64, ok bool)) (int32, bool) {
	for len(*q) > 0 {
		id := (*q)[0].ID
		key, ok := current(id)
		if !ok {
			q.Pop()
			continue
		}
		(*q)[0].Key = key
		if q.sink(0); (*q)[0].ID == id {
			return q.Pop().ID, true
		}
	}
	return 0, false
}

func (q Queue) sink(i int) {
	item := q[i]
	for child := 2*i + 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].before(q[child]) {
			child++
		}
		if !q[child].before(item) {
			break
		}
		q[i] = q[child]
	}
	q[i] = item
}
