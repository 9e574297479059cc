// Package placement plans Placements.
//
// It may read their sources on the hub, and fetches and stores their charts.
package placement
