// Package archive makes, stores and reads the content of Bundles.
//
// Content is JSON with sorted keys: {"format": 1, "components": {NAME: [OBJECT...]}}. Its digest is the
// SHA-256 of that text, and it is stored gzipped. Users keep it, so later releases must read this format.
//
// It may read files, run git, and reach the registry that the user names. It touches no cluster.
package archive
