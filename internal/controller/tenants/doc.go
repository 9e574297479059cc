// Package tenants keeps a directory of the Tenants, for the planners that need one.
//
// It may read the cached Tenants. It sends no request.
package tenants
