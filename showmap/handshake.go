package showmap

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The first word from a forkserver shows which handshake it speaks.
const (
	versionedError = 0xeffe0000
	versionedMagic = 0x41464c00 // "AFL", then the version
	optionError    = 0xf800008f
	optionMagic    = 0x80000001
)

// Bits of the option hello, sent by AFL++ 2.64c to 4.10c.
const (
	optionMapSize     = 0x40000000
	optionDictionary  = 0x10000000
	optionSharedInput = 0x01000000
	optionEarlyBits   = 0x0f000000 // all set by 2.64c and 2.65c, meaning nothing
)

// Bits of the versioned handshake, sent from AFL++ 4.20c.
const (
	versionedMapSize     = 0x1
	versionedSharedInput = 0x2
	versionedTail        = 0x10 // the map ends with 64 KiB that are not edges
	versionedDictionary  = 0x800
	versionedIJON        = 0x04000000 // likewise, 68 KiB
	versionedC11         = 0x20000000 // bytes 1 to 4 of the map are not edges
)

const (
	classicMapSize  = 1 << 16
	dictionaryLimit = 1 << 24
)

var errMapTooSmall = errors.New("it needs a larger coverage map")

// A protocol is one of the three handshakes.
type protocol uint8

const (
	classicProtocol protocol = iota
	optionProtocol
	versionedProtocol
)

// A hello is what a forkserver says about itself.
type hello struct {
	protocol    protocol
	mapSize     int // 0 if it does not say
	head, tail  int // bytes at either end of the map that are not edges
	sharedInput bool
}

// A conversation exchanges words in host byte order. After an error it does
// nothing, and reads zeros.
type conversation struct {
	peer io.ReadWriter
	err  error
}

func (c *conversation) receive() (word uint32) {
	if c.err == nil {
		c.err = binary.Read(c.peer, binary.NativeEndian, &word)
	}
	return word
}

func (c *conversation) send(word uint32) {
	if c.err == nil {
		c.err = binary.Write(c.peer, binary.NativeEndian, word)
	}
}

func (c *conversation) fail(format string, n uint32) {
	if c.err == nil {
		c.err = fmt.Errorf(format, n)
	}
}

// skipDictionary reads tokens that only a fuzzer has a use for. Refusing them
// is no option: some runtimes take the refusal for a request to run.
func (c *conversation) skipDictionary() {
	size := c.receive()
	if size >= dictionaryLimit {
		c.fail("it offers a dictionary of %d bytes", size)
	}
	if c.err == nil {
		_, c.err = io.CopyN(io.Discard, c.peer, int64(size))
	}
}

// handshake greets a forkserver that has just started.
func handshake(peer io.ReadWriter) (hello, error) {
	c := &conversation{peer: peer}
	h := hello{head: 1} // the runtime itself sets byte 0
	switch first := c.receive(); {
	case first&versionedError == versionedError:
		return hello{}, runtimeError(first & 0xffff)
	case first&^0xff == versionedMagic:
		h.readVersioned(c, first)
	case first&optionError == optionError:
		return hello{}, runtimeError(first >> 8 & 0xffff)
	case first&optionMagic == optionMagic:
		h.readOptions(c, first)
	}
	if c.err != nil {
		return hello{}, c.err
	}
	return h, nil
}

func (h *hello) readOptions(c *conversation, options uint32) {
	h.protocol = optionProtocol
	reply := uint32(optionMagic)
	if options&optionEarlyBits == optionEarlyBits {
		options &^= optionEarlyBits
		reply |= optionEarlyBits
	}
	if options&optionMapSize != 0 {
		h.mapSize = int(options&0x00fffffe>>1) + 1
	}
	h.sharedInput = options&optionSharedInput != 0
	if offers := options & (optionDictionary | optionSharedInput); offers != 0 {
		c.send(reply | offers)
	}
	if options&optionDictionary != 0 {
		c.skipDictionary()
	}
}

func (h *hello) readVersioned(c *conversation, magic uint32) {
	h.protocol = versionedProtocol
	if version := magic & 0xff; version != 1 {
		c.err = fmt.Errorf("%w: its forkserver speaks version %d of the protocol, not 1", ErrUnsupported, version)
	}
	c.send(^magic)
	options := c.receive()
	h.sharedInput = options&versionedSharedInput != 0
	if options&versionedTail != 0 {
		h.tail += 64 << 10
	}
	if options&versionedIJON != 0 {
		h.tail += 68 << 10
	}
	if options&versionedC11 != 0 {
		h.head = 5
	}
	if options&versionedMapSize != 0 {
		size := c.receive()
		if size > edgeLimit {
			c.fail("its coverage map has %d entries, and the limit is 268435456", size)
		} else if int(size) <= h.tail {
			c.fail("its coverage map of %d entries has no room for edges", size)
		}
		h.mapSize = int(size)
	}
	if options&versionedDictionary != 0 {
		c.skipDictionary()
	}
	if last := c.receive(); last != magic {
		c.fail("its handshake ends with the unexpected word %#x", last)
	}
}

// runtimeError explains a code that a forkserver sends in place of its hello.
func runtimeError(code uint32) error {
	switch code {
	case 1:
		return errMapTooSmall
	case 2:
		return errors.New("the fixed address of its coverage map is taken; rebuild it without AFL_LLVM_MAP_ADDR")
	case 4:
		return fmt.Errorf("%w: its runtime was built with USEMMAP, for POSIX shared memory", ErrUnsupported)
	case 8, 16:
		return errors.New("it cannot attach the coverage map; check that it runs as this user and in this IPC namespace")
	case 32, 64:
		return errors.New("it is an outdated cmplog build; use the ordinary build")
	}
	return fmt.Errorf("its forkserver reports error %d", code)
}
