// Package syncer runs a virtual cluster's pods on the hub. It is one process for each virtual cluster.
//
// On the hub it has rights in one namespace, and touches only objects with its cluster's label. It deletes a copy
// only on the virtual API server's own word about that one object, and a claim only while its original is being deleted.
package syncer
