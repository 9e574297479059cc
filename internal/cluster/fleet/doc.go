// Package fleet holds the clusters that owners can place on, and says when one changes.
//
// It touches no server.
package fleet
