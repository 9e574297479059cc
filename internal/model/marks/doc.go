// Package marks defines what Tenure writes on an object to own it. The marks are stored in users'
// clusters, so their names and formats never change.
//
// It touches no server or file.
package marks
