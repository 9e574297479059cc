// Package release installs an owner's charts on one cluster.
//
// It renders each release, keeps the result on the hub, and hands it to the engine as ordinary objects.
// It writes only what the engine does not own: hooks, a release's namespace, and the label on Helm's record.
package release
