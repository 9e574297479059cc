// Package virtualcluster plans VirtualClusters.
//
// It may read their keys, Deployments, Services and pods on the hub. It writes objects only through the hub's engine.
package virtualcluster
