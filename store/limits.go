package store

// Readers take a file that goes past these limits for damaged, which bounds what
// a file can make them allocate. Writers refuse to go past those that real use
// could reach.
const (
	maxRecord     = 512 << 20 // bytes of a payload
	maxCatalog    = 32 << 20  // bytes of the catalog's, which holds many short strings
	maxInputSize  = 256 << 20
	maxEntries    = 1 << 22 // in one campaign
	maxListed     = 1 << 17 // campaigns and builds
	maxStrings    = 1 << 16 // arguments of a command, or instances of a campaign
	maxEdgeID     = 1<<28 - 1
	maxTraceEdges = 1 << 23
	maxBlockEdges = 1 << 26
	maxEdges      = 1 << 24 // in one index
	maxBlocks     = 1 << 24 // so that a block and a slot fit a 32-bit ref
	maxRefs       = 1 << 28 // candidates of one build

	// minBlockBytes is less than the records of any block take in a file.
	minBlockBytes = 128
)

// limit returns the most bytes that a payload of kind k may have.
func (k kind) limit() int {
	if k == kindCatalog {
		return maxCatalog
	}
	return maxRecord
}
