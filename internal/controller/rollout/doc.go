// Package rollout moves a revision through stages, and says which revision each cluster gets. Advance is pure.
//
// It may store and read revisions, and nothing else.
package rollout
