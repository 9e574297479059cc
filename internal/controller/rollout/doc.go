// Package rollout moves a revision through stages, and says which revision each cluster gets. Advance is pure.
// It also keeps the finished revisions, and puts one back.
//
// It may store and read revisions, and nothing else.
package rollout
