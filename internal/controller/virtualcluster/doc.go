// Package virtualcluster plans VirtualClusters.
//
// It may read their keys, Deployments, Services and pods on the hub. It places objects only through the hub's engine,
// and itself removes only what a deleted cluster's syncer has left.
package virtualcluster
