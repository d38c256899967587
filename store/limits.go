package store

// Writers refuse to go past these limits, and readers take a file that does for
// damaged. With maxRecord they bound what a file can make a reader allocate.
const (
	maxInputSize  = 256 << 20
	maxEntries    = 1 << 22 // in one campaign
	maxListed     = 1 << 20 // targets, or campaigns or builds of one target
	maxStrings    = 1 << 16 // arguments of a command, or instances of a campaign
	maxEdgeID     = 1<<28 - 1
	maxTraceEdges = 1 << 23
	maxBlockEdges = 1 << 26
	maxEdges      = 1 << 24 // in one index
	maxBlocks     = 1 << 24 // so that a block and a slot fit a 32-bit ref
	maxRefs       = 1 << 28 // inputs of one target
)
