//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestInstalledReleaseRunsItsMainJob(t *testing.T) {
	// Each way leaves version v9.8.7 in bin, and nothing that it came from.
	for way, install := range map[string]string{
		"dist archive": `
			platform=$(go env GOOS)/$(go env GOARCH)
			make -C "$REPO" dist VERSION=v9.8.7 DIST="$PWD/dist" PLATFORMS="$platform"
			(cd dist && sha256sum -c SHA256SUMS)
			tar -xzf dist/mcmdb-v9.8.7-*.tar.gz -C dist --strip-components=1
			for file in README.md docs/ci/nightly.sh man/mcmdb.1 completions/{mcmdb.bash,_mcmdb,mcmdb.fish}; do
				test -s "dist/$file"
			done
			install -D dist/mcmdb bin/mcmdb
			rm -r dist`,

		// The origin is a snapshot, so that uncommitted work is tested too.
		"git URL": `
			export GIT_CONFIG_GLOBAL=/dev/null
			git init --bare origin.git
			snapshot() { git --git-dir=origin.git --work-tree="$REPO" -c user.name=test -c user.email= "$@"; }
			snapshot add -A
			snapshot commit -m Snapshot
			snapshot tag v9.8.7
			git clone "file://$PWD/origin.git" clone
			GOBIN=$PWD/bin make -C clone install
			rm -rf origin.git clone`,
	} {
		t.Run(way, func(t *testing.T) {
			sh := newShell(t).demo()
			sh.run("unset MAKEFLAGS VERSION" + install)
			if version := sh.run(`bin/mcmdb --version`); !strings.Contains(version, "v9.8.7") {
				t.Errorf("--version prints %q, want v9.8.7 in it", version)
			}
			sh.run(`
				bin/mcmdb ingest campaigns/run* -- ./parser @@
				rm -r parser campaigns
				bin/mcmdb select -n 10 -o in
				bin/mcmdb check`)
			if got := sh.run(`ls in | wc -l`); got != "10" {
				t.Errorf("select wrote %s seeds, want 10", got)
			}
		})
	}
}
