// Package staged is the planner that Placements and Bundles share.
//
// It may read the cached owners, and store and read revisions.
package staged
