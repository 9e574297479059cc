// Package placement plans Placements.
//
// It may read their sources on the hub.
package placement
