// Package client connects to one cluster, and sorts its errors.
//
// It sends what its callers ask, and by itself only questions about the server and the caller.
package client
