VERSION     ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DIST        ?= dist
PLATFORMS   ?= $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)
MCMDB_TOOLS ?= $(HOME)/.cache/mcmdb-tools
export MCMDB_TOOLS

BUILD_FLAGS = -trimpath -ldflags "-X main.version=$(VERSION)"

.PHONY: build install demo test tools lint bench experiment dist clean

# Builds bin/mcmdb.
build:
	CGO_ENABLED=0 go build $(BUILD_FLAGS) -o bin/ ./cmd/mcmdb

# Installs mcmdb where "go install" puts programs.
install:
	CGO_ENABLED=0 go install $(BUILD_FLAGS) ./cmd/mcmdb

# Archives five recorded campaigns and selects from them, in demo/. Most of a
# first run is compiling, so it makes an unoptimised program of its own.
demo:
	CGO_ENABLED=0 go build $(BUILD_FLAGS) -gcflags 'all=-N -l -dwarf=false' -o demo/bin/ ./cmd/mcmdb
	@testdata/demo/run.sh demo/bin/mcmdb demo

# Installs the tools that are missing, then runs every check.
test: lint
	go test -race -timeout 30m ./...

tools:
	@.ci/install-tools
	@.ci/fetch-afl-runtime

lint: tools
	@files=$$(gofmt -l .) && [ -z "$$files" ] || { echo "run gofmt -w on:" $$files >&2; exit 1; }
	go vet ./...
	CGO_ENABLED=0 GOOS=darwin go vet ./...
	CGO_ENABLED=0 GOOS=windows go vet ./...
	"$(MCMDB_TOOLS)/bin/golangci-lint" run

# See docs/benchmarks.md.
bench:
	go run ./cmd/internal/bench $(ARGS)

# See docs/experiment.md.
experiment: build
	go run ./cmd/internal/experiment -mcmdb bin/mcmdb $(ARGS)

# Packs a release archive for each of PLATFORMS.
dist:
	@.ci/dist "$(VERSION)" "$(DIST)" $(PLATFORMS)

clean:
	rm -rf bin demo dist
