// Package live reads the live objects that an owner copies.
//
// It may read and watch the hub, as Tenure or as a tenant's account. It writes nothing.
package live
