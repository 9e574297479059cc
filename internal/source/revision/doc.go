// Package revision stores an owner's revisions, so that a held stage or another replica can render them.
//
// It may read, write and delete Secrets of its own type in tenure-system, and nothing else.
package revision
