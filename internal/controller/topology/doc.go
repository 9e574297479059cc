// Package topology plans Topologies.
//
// It may read the cached Blueprints. It writes only through the hub's engine.
package topology
