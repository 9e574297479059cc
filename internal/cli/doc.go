// Package cli is the tenure command, one file a subcommand.
//
// It may use the terminal, the files that it is given, and the clusters that the caller's credentials reach.
package cli
