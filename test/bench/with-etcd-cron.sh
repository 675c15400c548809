#!/bin/sh
# Runs a command in test/bench, with go-etcd-cron as one more system:
#
#	test/bench/with-etcd-cron.sh go run . -systems delayq,go-etcd-cron
#	test/bench/with-etcd-cron.sh go test ./...
#
# go-etcd-cron v0.9.1 is written for etcd 3.5 and does not compile with etcd 3.7, which delayq uses.
# So this script builds with a temporary copy, in which it changes two imports and one declaration.
# The changes do not affect what the library does.
set -eu
cd "$(dirname "$0")"
library=github.com/diagridio/go-etcd-cron
temp=$(mktemp -d)
trap 'rm -rf "$temp"' EXIT
trap 'exit 130' HUP INT TERM

go mod download "$library"
original=$(go list -m -f '{{.Dir}}' "$library")
cp -R "$original" "$temp/library"
chmod -R u+w "$temp/library"

# edit FILE SCRIPT changes a file of the copy with sed.
edit() { sed "$2" "$original/$1" >"$temp/library/$1"; }
# The server's errors have moved to a package of their own.
edit internal/client/errors/errors.go 's|"\(go.etcd.io/etcd/server/v3/etcdserver\)"|etcdserver "\1/errors"|'
# The interface mirror.Syncer has changed, so newSyncer returns its own type instead.
edit internal/engine/informer/syncer.go '\|/mirror"$|d; s|) mirror.Syncer {|) *syncer {|'

export GOWORK="$temp/go.work"
go work init "$PWD"
go work edit -replace "$library=$temp/library"
GOFLAGS="$(go env GOFLAGS) -tags=etcdcron" "$@"
