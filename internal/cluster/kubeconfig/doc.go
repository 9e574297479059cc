// Package kubeconfig reads a member's kubeconfig without letting it use the hub's files or programs.
// No error from here quotes the file, which holds credentials.
//
// It touches no server. It reads the caller's own files only for tenure join.
package kubeconfig
