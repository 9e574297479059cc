// Package topology plans Topologies, and the objects of Blueprints' own kinds.
//
// It may read the cached Blueprints and their revisions. It writes objects only through the engines.
package topology
