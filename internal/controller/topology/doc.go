// Package topology plans Topologies.
//
// It may read the cached Blueprints, and write their status and finalizers. It writes objects only through the hub's engine.
package topology
