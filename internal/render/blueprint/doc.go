// Package blueprint renders a Topology from its Blueprint, whole or not at all.
//
// It touches no server or file.
package blueprint
