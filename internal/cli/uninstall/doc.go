// Package uninstall takes Tenure off clusters, and leaves what it placed.
//
// It may release placed objects, and delete what is Tenure's own.
package uninstall
