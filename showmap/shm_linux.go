package showmap

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"golang.org/x/sys/unix"
)

// A segment is System V shared memory. The zero value holds none.
type segment struct {
	id   int
	data []byte
}

// newSegment marks the segment for removal at once. Linux lets others attach
// it all the same, and frees it with its last user, however that ends.
func newSegment(size int) (segment, error) {
	var s segment
	var err error
	if s.id, err = unix.SysvShmGet(unix.IPC_PRIVATE, size, unix.IPC_CREAT|0o600); err == nil {
		s.data, err = unix.SysvShmAttach(s.id, 0, 0)
		_, _ = unix.SysvShmCtl(s.id, unix.IPC_RMID, nil) // its creator may always do this
	}
	if err != nil {
		return segment{}, fmt.Errorf("getting %d bytes of shared memory: %w; see the kernel.shm* sysctls", size, err)
	}
	return s, nil
}

func (s *segment) detach() {
	if s.data != nil {
		_ = unix.SysvShmDetach(s.data)
		s.data = nil
	}
}

// lastUser returns the id of the process that last attached or detached s.
func (s *segment) lastUser() int {
	var desc unix.SysvShmDesc
	_, _ = unix.SysvShmCtl(s.id, unix.IPC_STAT, &desc)
	return int(desc.Lpid)
}

// scanBlock is the number of counters that scan skips at a time.
const scanBlock = 32

// scan replaces h with the nonzero counters, whose number must be a multiple
// of scanBlock.
func (h *hits) scan(counters []byte) {
	h.reset()
	le := binary.LittleEndian
	for base := 0; base < len(counters); base += scanBlock {
		block := (*[scanBlock]byte)(counters[base:])
		if le.Uint64(block[0:])|le.Uint64(block[8:])|le.Uint64(block[16:])|le.Uint64(block[24:]) == 0 {
			continue
		}
		for offset := 0; offset < scanBlock; offset += 8 {
			for word := le.Uint64(block[offset:]); word != 0; {
				shift := bits.TrailingZeros64(word) &^ 7
				h.add(uint32(base+offset+shift/8), classOf[uint8(word>>shift)])
				word &^= 0xff << shift
			}
		}
	}
}
