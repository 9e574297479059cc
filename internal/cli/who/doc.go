// Package who says who owns an object and its fields, and what the caller may change. It asks the server
// by dry runs, so the answer covers RBAC and all admission. It shows no value.
//
// It may read, and send dry runs.
package who
