// Package virtualcluster plans VirtualClusters.
//
// It may read their keys and pods on the hub, and ask their servers whether they are ready. It writes only through the
// hub's engine.
package virtualcluster
