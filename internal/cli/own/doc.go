// Package own shows tenants' owners what is theirs, with their own rights. It writes only a namespace's reservation.
package own
