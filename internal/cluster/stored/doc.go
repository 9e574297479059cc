// Package stored reads and patches Tenure's own resources one by one, so that whatever a CRD has let in
// is a problem of that resource alone.
//
// It may read and patch Tenure's own resources on the hub, and nothing else.
package stored
