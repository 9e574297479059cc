// Package blueprint renders a Topology from its Blueprint, whole or not at all. Only what depends on a live object waits or fails by itself.
//
// It touches no server or file.
package blueprint
